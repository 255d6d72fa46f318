FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package germane-cli

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home germane
COPY --from=build /source/target/release/germane /usr/local/bin/
USER germane
WORKDIR /home/germane
# Keys and logs are kept in a SQLite file under the home folder.
VOLUME /home/germane
EXPOSE 4000
ENTRYPOINT ["germane"]
# Any address but loopback needs GERMANE_MASTER_KEY.
CMD ["serve", "--host", "0.0.0.0"]
