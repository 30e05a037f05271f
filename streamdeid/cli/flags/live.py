"""Flags for cameras and streams."""

from streamdeid.cli.flags.parser import Parser


def add_to_run(run: Parser) -> None:
    add = run.add_argument_group(
        "cameras",
        "INPUT is an rtsp:// or http:// address, a device such as 0 or /dev/video0, or a TOML file of cameras. OUTPUT "
        "is an rtsp:// address or a folder. ${NAME} in an address is read from the environment.",
    ).add_argument
    add("--record", metavar="FOLDER", help="also record, beside an rtsp:// output")
    add("--segment", metavar="TIME", help="the length of each recording (default: 10m)")
    add("--retain", metavar="TIME", help="delete this camera's recordings at this age, as in 12h or 30d")
    add("--retain-gb", metavar="N", help="delete its oldest recordings beyond this many gigabytes")
    add("--transport", metavar="NAME", help="how an RTSP camera is read: tcp (default) or udp")
    add("--audio", action="store_true", help="keep the sound, which for a camera is dropped by default")
    add("--max-wait", metavar="TIME", help="drop a frame that has waited this long for its turn (default: 1s)")
    add("--stall-after", metavar="TIME", help="reconnect after this long a silence (default: 5s)")
    add("--metrics", metavar="HOST:PORT", help="serve Prometheus metrics there")
