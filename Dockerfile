FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin queuelens \
    && install --strip target/release/queuelens /queuelens

FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /queuelens /queuelens
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8082
ENTRYPOINT ["/queuelens"]
CMD ["serve"]
