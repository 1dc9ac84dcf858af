FROM golang:1.26.8-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o out/toolgate ./cmd/toolgate

# Alpine brings root certificates, and the shell that `fly ssh console` needs.
FROM alpine:3.23
RUN adduser -D -H -u 1000 toolgate && install -d -o toolgate -g toolgate /data
COPY --from=build /src/out/toolgate /usr/local/bin/toolgate
USER 1000:1000
ENV TOOLGATE_ADDR=:8080 TOOLGATE_DATA=/data
EXPOSE 8080
ENTRYPOINT ["toolgate"]
