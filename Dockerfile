# The operator's image. `make image` builds an equivalent one without Docker, for one architecture.

# Each platform of a multi-platform image gets the same launchers, so a replica can serve a node of any architecture.
FROM --platform=$BUILDPLATFORM rust:1.100-bookworm AS launchers
ARG LAUNCHER_TARGETS="x86_64-unknown-linux-musl aarch64-unknown-linux-musl"
RUN rustup target add $LAUNCHER_TARGETS
WORKDIR /source
COPY . .
RUN scripts/build-launcher /image $LAUNCHER_TARGETS

FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package spark-standalone --bin spark-standalone \
    && install -D target/release/spark-standalone /image/spark-standalone \
    && for library in $(ldd /image/spark-standalone | grep -o '/[^ ]*'); do install -D "$library" "/image$library"; done

FROM scratch
COPY --from=launchers /image /
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/spark-standalone"]
