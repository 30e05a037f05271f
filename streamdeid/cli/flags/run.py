"""The flags of `streamdeid run`."""

from streamdeid.cli.flags import live, models, release
from streamdeid.cli.flags.parser import ONE_CONFIG, Commands, Once, add_command


def add(commands: Commands) -> None:
    run = add_command(
        commands,
        "run INPUT... [-o OUTPUT]",
        "anonymise videos, pictures, folders or cameras",
        "Write a copy of each input with its faces replaced, or relay a camera. Clothes, text and voices stay, and a "
        "face that is never detected gets through: check with `streamdeid audit`.",
    )
    add = run.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a video, a picture, a folder or a camera")
    add(
        "-o",
        "--output",
        action=Once,
        const="to relay a camera and record it too, use -o ADDRESS --record FOLDER",
        help="a file, whose extension sets the format, or a FOLDER/ (default: NAME_anonymised.EXT)",
    )
    add("--overwrite", action="store_true", help="replace an existing output or report; never an input")
    add(
        "--config",
        action=Once,
        const=ONE_CONFIG,
        metavar="PRESET|FILE",
        help="a preset (surveillance, live, dataset, paper), or a TOML file of settings and zones; flags win over it",
    )
    add("--report", metavar="FILE.json", help="write counts, settings and the time spent in each stage")
    add("--quiet", action="store_true", help="print only warnings and errors")

    add = run.add_argument_group("faces").add_argument
    add("--similarity", "--pp", metavar="0..1", help="how much identity remains (default: 0, the most private)")
    add("--mode", metavar="MODE", help="synthesise (default), or mask every face: blur, mosaic or solid")
    add("--region", metavar="NAME", help="face (default), or head: hair, ears and outline too")
    add("--sensitivity", metavar="0..1", help="higher finds more faces, and masks more that is none (default: 0.5)")
    add("--seed", metavar="N", help="draw the same strangers as another run with this seed")
    add("--no-warm-start", dest="warm_start", action="store_false", help="optimise every frame from scratch (slow)")

    add = run.add_argument_group("video").add_argument
    add("--start", metavar="TIME", help="leave out what comes before: 90, 1:30 or 1m30s from the first frame")
    add("--end", metavar="TIME", help="leave out what comes after, or stop a camera after this long")
    add("--codec", metavar="NAME", help="h264 (default where it fits), hevc, vp9, av1, mjpeg or an FFmpeg encoder")
    add("--quality", metavar="N", help="as x264's CRF: lower is better and larger (default: 18; a camera, 23)")
    add("--no-audio", dest="audio", action="store_false", help="drop the sound; voices identify people too")

    for group in (models, live, release):
        group.add_to_run(run)

    add = run.add_argument_group("machine").add_argument
    add("--device", metavar="NAME", help="auto (default), cpu, cuda or cuda:N")
    add("--offline", action="store_true", help="never use the network")
