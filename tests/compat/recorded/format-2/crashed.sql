CREATE TABLE public.gamegrid_answers (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_bans (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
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
CREATE TABLE public.gamegrid_damaged (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_deliveries (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_erasures (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_format (
    version bigint NOT NULL
);
CREATE TABLE public.gamegrid_instances (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_instructions (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_interims (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_journal (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_key_copies (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL,
    version bigint DEFAULT txid_current() NOT NULL
);
CREATE TABLE public.gamegrid_keys (
    name bytea NOT NULL,
    queue bigint NOT NULL,
    slot bigint NOT NULL,
    x bigint NOT NULL,
    y bigint NOT NULL,
    body bytea NOT NULL,
    number bigint DEFAULT 0 NOT NULL,
    mail_seq bigint DEFAULT 0 NOT NULL,
    version bigint DEFAULT txid_current() NOT NULL
);
CREATE TABLE public.gamegrid_leases (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_line (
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
CREATE TABLE public.gamegrid_receipts (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_requests (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_retained (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_revisions (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_screenings (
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
    body bytea NOT NULL,
    version bigint DEFAULT txid_current() NOT NULL
);
CREATE TABLE public.gamegrid_stays (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_tickets (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_timed (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_tombstones (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_undeliverable (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_undo (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_waiters (
    major bigint NOT NULL,
    minor bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_world (
    id bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.gamegrid_zone_ends (
    id bigint NOT NULL,
    until bigint NOT NULL
);
CREATE TABLE public.gamegrid_zones (
    id bigint NOT NULL,
    until bigint NOT NULL,
    body bytea NOT NULL,
    version bigint DEFAULT txid_current() NOT NULL
);
INSERT INTO public.gamegrid_build VALUES (0, 0, '\x50a894bfb56c166403bd010000f42fd0cda9b9dbaac5f0b30100b0037b226e616d65223a2266726f7a656e222c2276657273696f6e223a312c227769647468223a343039362c226865696768740e00f1247469636b5f72617465223a32302c227265616368223a313030302c226c6f6e675f72616e6765223a302c226d61785f737465701f00f0102c22696e7374616e636573223a66616c73652c22766965775f7261646975734e00002500496661725f1700f002302c22706f736974696f6e5f746f6c6572430001a5009063656c6c5f73697a657f008132342c22736565643100f004626f7264657273223a2254696d6557617270227f00a07075745f64656c61795fc50011732b00516c6174655f1b00f105223a22526f6c6c4261636b222c227065726365707600d272696e6773223a5b5d2c226469c300315f7469600000140083626f6f745f6b6579230062736368656d611b008072657365727665641f00705f707265666978fe0000360061636f6e6e65636000566576656e741501f00773637265656e735f6c6f67696e73223a66616c73657d');
INSERT INTO public.gamegrid_changes VALUES (1, 0, '\xfd416928f2754eff02010100010100008040804001000101010001c7b9a5d7d99af4832206000100000808000000');
INSERT INTO public.gamegrid_commits VALUES (1, 1, '\x923f17b0f7a78e6d02010000');
INSERT INTO public.gamegrid_commits VALUES (2, 1, '\xcbb6889f76830b1402020000');
INSERT INTO public.gamegrid_commits VALUES (3, 1, '\x8989c1724d3ea8fa02030000');
INSERT INTO public.gamegrid_commits VALUES (4, 1, '\xaf1e4686494186db02040000');
INSERT INTO public.gamegrid_commits VALUES (5, 1, '\x5c55dbbeea200b1202050000');
INSERT INTO public.gamegrid_commits VALUES (6, 1, '\x350fd8acd6b8c1300206c1a6c1b4e0b9d7a5980100');
INSERT INTO public.gamegrid_commits VALUES (7, 1, '\x9bd17e6f42604fb1020780b8f99eabb9e987cc010186c3f892dcabf8d59701d4e1d5fb85dea48183010003046c69766501');
INSERT INTO public.gamegrid_commits VALUES (8, 1, '\x72e4373a10d1988a0208eef0a8a6e89cf5be910100');
INSERT INTO public.gamegrid_commits VALUES (9, 1, '\x7b43961fdfab1d740209eef0a8a6e89cf5be910100');
INSERT INTO public.gamegrid_format VALUES (2);
INSERT INTO public.gamegrid_journal VALUES (6, 1, '\xcd2dae1735e8d7610200000186c3f892dcabf8d59701d4e1d5fb85dea481830100e807e80700012e87a4676f6c6400a47061696400a6706179696e67c2a4676f616cc0a56368696c64c0a57061796572c0a36261678001046c697665000000000000e807e807000000000101e8eec792cc3106046561726e00');
INSERT INTO public.gamegrid_key_copies VALUES (5464538356776898755, 216897293158543572, '\x350ec8f154f8a3f502046c697665000000000100e807e8070000000086c3f892dcabf8d59701d4e1d5fb85dea4818301020000e807e80700010100018de18abcf485c3290000040005000000', 750);
INSERT INTO public.gamegrid_keys VALUES ('\x6c697665', 4, 4611686018427387909, 500, 500, '\x20c2bec92c60b80502046c697665000000000100e807e8070000000086c3f892dcabf8d59701d4e1d5fb85dea4818301020000e807e80700010100018de18abcf485c3290000040005000000', 2, 1, 750);
INSERT INTO public.gamegrid_receipts VALUES (6803699925711883821, 3193498694749057247, '\x5a2083d82b1fb87a0287dc9a97cafdafa7020103020101');
INSERT INTO public.gamegrid_requests VALUES (1, 0, '\x4200fe95c8e4db9702dfe1c3d9c9c4e5a8acb7f188cdbb8499d7f902');
INSERT INTO public.gamegrid_revisions VALUES (1, 0, '\x545e47b0e8ab217c020101010001f0ebc792cc31d086030000');
INSERT INTO public.gamegrid_stays VALUES (0, 216897293158543494, '\xaff0987bd06b80800286c3f892dcabf8d59701d4e1d5fb85dea481830101046c6976650000000000000000000000000100e807e80700012e87a4676f6c6400a47061696400a6706179696e67c2a4676f616cc0a56368696c64c0a57061796572c0a3626167800406');
INSERT INTO public.gamegrid_undo VALUES (0, 1, '\xb98f7a70f3bd1b32020101097265766973696f6e73010000');
INSERT INTO public.gamegrid_undo VALUES (2, 4, '\xbd0b2a53847141a1020100046c69766500');
INSERT INTO public.gamegrid_undo VALUES (4, 6, '\x37f33f101de4b9dd020100046c69766501046c69766500000000000000000000000086c3f892dcabf8d59701d4e1d5fb85dea4818301020300000000000100000000000003000000');
INSERT INTO public.gamegrid_undo VALUES (7, 7, '\xfd3e635dc65b4b0b020100046c69766501046c697665000000000000e807e8070000000086c3f892dcabf8d59701d4e1d5fb85dea4818301020000e807e80700010100018de18abcf485c3290000040005000000');
INSERT INTO public.gamegrid_world VALUES (17, '\xdf5e67e1fb2a2cd5020101090101000080408040e807648019e80798110001010200000700000000000000000000000000c9fdabfe9bdff9c806969c8aff86e7b0b8ed018892c7ff99cda5970b0000d7e58cced9bda79f6b01000100081e03bb7f052e7f35c6293529a642e04fa5165ba5bf4bdc39d62cc82daee22d01000000000000000000000a0101f0ebc792cc31d086030000000000f0ebc792cc31000000000000');
INSERT INTO public.gamegrid_zone_ends VALUES (1, 9223372036854775807);
INSERT INTO public.gamegrid_zones VALUES (1, 9223372036854775807, '\xd52ca849772e179902010000804080400100c7b9a5d7d99af4832201010d000a0909010000000000', 753);
ALTER TABLE ONLY public.gamegrid_answers
    ADD CONSTRAINT gamegrid_answers_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_bans
    ADD CONSTRAINT gamegrid_bans_pkey PRIMARY KEY (major, minor);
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
ALTER TABLE ONLY public.gamegrid_damaged
    ADD CONSTRAINT gamegrid_damaged_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_deliveries
    ADD CONSTRAINT gamegrid_deliveries_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_erasures
    ADD CONSTRAINT gamegrid_erasures_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_instances
    ADD CONSTRAINT gamegrid_instances_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_instructions
    ADD CONSTRAINT gamegrid_instructions_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_interims
    ADD CONSTRAINT gamegrid_interims_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_journal
    ADD CONSTRAINT gamegrid_journal_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_key_copies
    ADD CONSTRAINT gamegrid_key_copies_pkey PRIMARY KEY (major, minor, version);
ALTER TABLE ONLY public.gamegrid_keys
    ADD CONSTRAINT gamegrid_keys_pkey PRIMARY KEY (name, version);
ALTER TABLE ONLY public.gamegrid_leases
    ADD CONSTRAINT gamegrid_leases_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_line
    ADD CONSTRAINT gamegrid_line_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_links
    ADD CONSTRAINT gamegrid_links_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_logins
    ADD CONSTRAINT gamegrid_logins_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_mail
    ADD CONSTRAINT gamegrid_mail_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_receipts
    ADD CONSTRAINT gamegrid_receipts_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_requests
    ADD CONSTRAINT gamegrid_requests_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_retained
    ADD CONSTRAINT gamegrid_retained_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_revisions
    ADD CONSTRAINT gamegrid_revisions_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_screenings
    ADD CONSTRAINT gamegrid_screenings_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_set_aside
    ADD CONSTRAINT gamegrid_set_aside_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_states
    ADD CONSTRAINT gamegrid_states_pkey PRIMARY KEY (major, minor, version);
ALTER TABLE ONLY public.gamegrid_stays
    ADD CONSTRAINT gamegrid_stays_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_tickets
    ADD CONSTRAINT gamegrid_tickets_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_timed
    ADD CONSTRAINT gamegrid_timed_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_tombstones
    ADD CONSTRAINT gamegrid_tombstones_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_undeliverable
    ADD CONSTRAINT gamegrid_undeliverable_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_undo
    ADD CONSTRAINT gamegrid_undo_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_waiters
    ADD CONSTRAINT gamegrid_waiters_pkey PRIMARY KEY (major, minor);
ALTER TABLE ONLY public.gamegrid_world
    ADD CONSTRAINT gamegrid_world_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.gamegrid_zone_ends
    ADD CONSTRAINT gamegrid_zone_ends_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.gamegrid_zones
    ADD CONSTRAINT gamegrid_zones_pkey PRIMARY KEY (id, version);
CREATE INDEX gamegrid_keys_queue ON public.gamegrid_keys USING btree (queue, slot, x, y) WHERE (queue > 0);
CREATE INDEX gamegrid_zone_ends_until ON public.gamegrid_zone_ends USING btree (until);
