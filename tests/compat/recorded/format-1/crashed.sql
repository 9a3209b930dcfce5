CREATE TABLE public.gamegrid_build (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_calls (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_changes (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_checkpoints (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_commits (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_deliveries (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_format (
    version bigint NOT NULL
);
CREATE TABLE public.gamegrid_journal (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_keys (
    name bytea NOT NULL,
    queue bigint NOT NULL,
    slot bigint NOT NULL,
    x bigint NOT NULL,
    y bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_leases (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_links (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_logins (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_mail (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_set_aside (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_states (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_timed (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_undeliverable (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_world (
    id bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_zones (
    id bigint NOT NULL,
    until bigint NOT NULL,
    body bytea NOT NULL
);
INSERT INTO public.gamegrid_build VALUES (0, 0, '\x8842ab17b5dcbd1200bc8e8b81f69fd4f3c701000666726f7a656e018020802014e80764d00f0180080000000200000000');
INSERT INTO public.gamegrid_changes VALUES (1, 0, '\x45cc947d2b77ba8600010100010100008040804001000101010001dc8e93c2aff180b61106000100000808000000');
INSERT INTO public.gamegrid_commits VALUES (1, 1, '\x57fef1f137639bac00010000');
INSERT INTO public.gamegrid_commits VALUES (2, 1, '\xd9604313e6b07f9600020000');
INSERT INTO public.gamegrid_commits VALUES (3, 1, '\x2ab2d6831962664c00030000');
INSERT INTO public.gamegrid_commits VALUES (4, 1, '\x0c92518ee67e5e0400040000');
INSERT INTO public.gamegrid_commits VALUES (5, 1, '\x5f3d3c0d238aa57700050000');
INSERT INTO public.gamegrid_commits VALUES (6, 1, '\xf21e6be82cb5dba600060000');
INSERT INTO public.gamegrid_commits VALUES (7, 1, '\x7e583f11763f63df0007f08eebf9d1e4be9a940100');
INSERT INTO public.gamegrid_commits VALUES (8, 1, '\xea1a81075403fa290008d6e594ddc487d3b04701b795f5f6cd9e84bb249c90e7d0bdfbc1be240003046c69766501');
INSERT INTO public.gamegrid_commits VALUES (9, 1, '\x925dd626c2db624c0009cb93f881c8d08d967d00');
INSERT INTO public.gamegrid_commits VALUES (10, 1, '\x5372efffcd0bdffc000acb93f881c8d08d967d00');
INSERT INTO public.gamegrid_format VALUES (1);
INSERT INTO public.gamegrid_journal VALUES (7, 1, '\xfa76e7350271c61300000001b795f5f6cd9e84bb249c90e7d0bdfbc1be2400e807e80700012e87a4676f6c6400a47061696400a6706179696e67c2a4676f616cc0a56368696c64c0a57061796572c0a36261678001046c697665000000000000e807e807000101b1ecc792cc3106046561726e');
INSERT INTO public.gamegrid_keys VALUES ('\x6c697665', 4, 1313653038257186139, 500, 500, '\x069071dc3327ada900046c697665000000000100e807e80700b795f5f6cd9e84bb249c90e7d0bdfbc1be24010000e807e80700010100');
INSERT INTO public.gamegrid_world VALUES (0, '\x62d7d90ddb0c24640001010a0101000080408040e8076480190101020000010000');
INSERT INTO public.gamegrid_zones VALUES (1, 9223372036854775807, '\x2248b987fb88795d00010000804080400100dc8e93c2aff180b61101010d000b0a0a0100');
ALTER TABLE ONLY public.gamegrid_build
    ADD CONSTRAINT gamegrid_build_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_calls
    ADD CONSTRAINT gamegrid_calls_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_changes
    ADD CONSTRAINT gamegrid_changes_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_checkpoints
    ADD CONSTRAINT gamegrid_checkpoints_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_commits
    ADD CONSTRAINT gamegrid_commits_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_deliveries
    ADD CONSTRAINT gamegrid_deliveries_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_journal
    ADD CONSTRAINT gamegrid_journal_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_keys
    ADD CONSTRAINT gamegrid_keys_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.gamegrid_leases
    ADD CONSTRAINT gamegrid_leases_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_links
    ADD CONSTRAINT gamegrid_links_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_logins
    ADD CONSTRAINT gamegrid_logins_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_mail
    ADD CONSTRAINT gamegrid_mail_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_set_aside
    ADD CONSTRAINT gamegrid_set_aside_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_states
    ADD CONSTRAINT gamegrid_states_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_timed
    ADD CONSTRAINT gamegrid_timed_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_undeliverable
    ADD CONSTRAINT gamegrid_undeliverable_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_world
    ADD CONSTRAINT gamegrid_world_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.gamegrid_zones
    ADD CONSTRAINT gamegrid_zones_pkey PRIMARY KEY (id);
CREATE INDEX gamegrid_keys_queue ON public.gamegrid_keys USING btree (queue, x) WHERE (queue > 0);
CREATE INDEX gamegrid_zones_until ON public.gamegrid_zones USING btree (until);
