# A relay, and an RTSP server that only ever gets its anonymised video. See docs/deploy.md.
name: streamdeid

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  relay:
    <<: *confined
    build: { context: .., dockerfile: deploy/Dockerfile }
    init: true
    depends_on: [mediamtx]
    env_file: .env
    environment:
      RTSP_SERVER: mediamtx:8554
    volumes:
      # The folder, because a container does not see a mounted file that an editor has replaced.
      - .:/etc/streamdeid:ro
      - recordings:/var/lib/streamdeid
      - models:/var/cache/streamdeid
    tmpfs: /tmp
    # Core dumps and swap would put original frames on the disk. At 0, Linux still pipes a dump to a crash reporter.
    ulimits: { core: 1 }
    # Equal limits mean no swap; raise both for more cameras.
    mem_limit: 4g
    memswap_limit: 4g

  mediamtx:
    <<: *confined
    image: bluenviron/mediamtx:1.17.1
    user: "65532:65532"
    environment:
      MTX_RTSPADDRESS: ":8554"
      MTX_AUTHINTERNALUSERS_0_PASS: ${RELAY_PASSWORD:?put it in deploy/.env}
      MTX_AUTHINTERNALUSERS_1_PASS: ${RECORDER_PASSWORD:?put it in deploy/.env}
    volumes:
      - ./mediamtx.yml:/mediamtx.yml:ro
    ports:
      - ${RTSP_LISTEN:-127.0.0.1}:8554:8554

volumes:
  recordings:
  models:
