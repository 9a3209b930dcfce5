# An image of any gamegrid game: one static program, run by a user with no rights. It writes no file.
#
# From the root of the game's Cargo project:
#   docker build -f Dockerfile --build-arg GAME=arena -t arena:1 .
# From a folder that holds a static build named `game`, and perhaps `assets` and `etc/ssl/certs`:
#   docker build -f Dockerfile --target prebuilt -t arena:1 FOLDER
#
# Add --build-arg ASSETS=PATH if the game takes --assets. With --target prebuilt, PATH is `assets`.
# Add --build-arg FEATURES=gamegrid/webtransport for WebTransport.

ARG RUST_IMAGE=rust:1.95-bookworm

FROM ${RUST_IMAGE} AS compiled
RUN command -v protoc || (apt-get update && apt-get install -y --no-install-recommends protobuf-compiler libprotobuf-dev)
ARG GAME
ARG FEATURES=""
ARG ASSETS=""
WORKDIR /source
COPY . .
# Cargo goes by the times of files, and the cache may be from a later checkout: hence `touch`.
# Naming the target keeps the flags away from macros, which cannot be static.
RUN --mount=type=cache,target=/cache \
    : "${GAME:?give --build-arg GAME=NAME, the name of the binary}" \
    && find . -type f -exec touch {} + \
    && target=$(rustc --print host-tuple) \
    && RUSTFLAGS="-C target-feature=+crt-static -C strip=symbols" \
       cargo build --release --locked --features "etcd $FEATURES" --bin "$GAME" --target "$target" --target-dir /cache \
    && install -D "/cache/$target/release/$GAME" /image/game \
    && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
    && if [ -n "$ASSETS" ]; then cp -RL "$ASSETS" /image/assets && chmod -R a+rX /image/assets; fi

FROM scratch AS prebuilt
COPY . /
ARG ASSETS=""
ENV GAMEGRID_ASSETS=${ASSETS:+/assets}
USER 65532:65532
ENTRYPOINT ["/game"]

FROM scratch
COPY --from=compiled /image/ /
ARG ASSETS=""
ENV GAMEGRID_ASSETS=${ASSETS:+/assets}
USER 65532:65532
ENTRYPOINT ["/game"]
