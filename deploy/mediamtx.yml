# MediaMTX's own defaults let anyone on the network publish and watch.
# Written for 1.17. Later releases add protocols: turn those off too, as with "moq: false".
rtspAddress: 127.0.0.1:8554
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
# No password has this hash, so nobody gets in until you set your own.
authInternalUsers:
  - { user: relay, pass: "sha256:unset", permissions: [{ action: publish }] }
  - { user: recorder, pass: "sha256:unset", permissions: [{ action: read }] }
paths:
  all_others:
