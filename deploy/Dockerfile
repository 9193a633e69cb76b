# From the repository's root: docker build -f deploy/Dockerfile -t stockgate .

FROM rust:1.95-bookworm AS build
WORKDIR /build
COPY Cargo.toml Cargo.lock ./
# Not built, but Cargo refuses a manifest whose benchmarks or members are missing.
COPY benches benches
COPY fuzz fuzz
COPY src src
# Cargo goes by file times, and without the touch would take an older release's source as already built.
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/build/target,sharing=locked \
    touch src/lib.rs src/main.rs \
    && cargo build --release --locked --bin stockgate \
    && cp target/release/stockgate /usr/local/bin/

# The same Debian release as above, for the same C library.
FROM debian:bookworm-slim
# The certificates are for webhooks and Redis over TLS, and curl is for the health check.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 stockgate \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/stockgate --shell /usr/sbin/nologin stockgate \
    && install -d -o 10001 -g 10001 -m 0700 /var/lib/stockgate
COPY LICENSE /usr/share/doc/stockgate/
COPY --from=build /usr/local/bin/stockgate /usr/local/bin/

USER 10001:10001
WORKDIR /var/lib/stockgate
VOLUME /var/lib/stockgate
ENV STOCKGATE_LISTEN=0.0.0.0:8080 \
    STOCKGATE_DATABASE=sqlite:///var/lib/stockgate/stockgate.db
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=4s --start-period=30s \
    CMD ["curl", "--fail", "--silent", "--show-error", "--noproxy", "*", "--max-time", "3", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["stockgate"]
CMD ["serve"]
