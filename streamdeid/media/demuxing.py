"""Open a local video file with FFmpeg, and nothing but that file."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from streamdeid.errors import StreamdeidError
from streamdeid.media.source import MAX_PIXELS

# Every format of video that holds its own media. Left out are playlists, scripts and split recordings, which name
# other files and hosts, and formats that would draw any text file as a video.
_DEMUXERS = (
    "mov,matroska,avi,mpegts,mpeg,flv,live_flv,kux,asf,ogg,nut,rm,ivr,gif,swf,nsv,vivo,vividas,mtv,pmp,mgsts,"
    # recorders and network cameras
    "dhav,hxvs,ifv,luodat,lvf,nc,mxg,ingenient,iv8,lmlm4,sdr2,msnwctcp,mpjpeg,smjpeg,wtv,ty,pva,nuv,"
    # studios and science
    "mxf,gxf,lxf,dv,cine,ser,r3d,mv,yuv4mpegpipe,"
    # bare streams
    "h264,hevc,vvc,evc,h261,h263,m4v,mpegvideo,vc1,vc1test,mjpeg,mjpeg_2000,ivf,obu,av1,apv,dirac,dnxhd,"
    "cavsvideo,avs2,avs3,"
    # games and old computers
    "3dostr,4xm,anm,argo_brp,avs,bethsoftvid,bfi,bink,bmv,c93,cdxl,dfa,dsicin,dxa,ea,film_cpk,flic,gdv,hnm,idcin,"
    "ipmovie,ipu,jv,mm,mods,moflex,mvi,paf,pdv,psxstr,rl2,roq,rpl,sga,siff,simbiosis_imx,smk,smush,thp,tiertexseq,"
    "tmv,usm,vmd,wc3movie,wsvqa,xmv,yop,"
    # only to be reported as audio
    "wav,mp3,flac,aac"
)
# PyAV 18 refuses an input whose tags are not UTF-8 unless told otherwise. PyAV 19 accepts it, and has no such option.
LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
MJPEG_SUFFIXES = frozenset({".mjpeg", ".mjpg"})


def file_url(path: Path) -> str:
    """Without the prefix, FFmpeg takes what comes before a colon in a name for a protocol."""
    return f"file:{path.absolute()}"


def open_container(path: Path, hwaccel: HWAccel | None = None) -> InputContainer:
    try:
        return av.open(
            file_url(path),
            "r",
            format="mjpeg" if path.suffix.lower() in MJPEG_SUFFIXES else None,
            container_options={"format_whitelist": _DEMUXERS, "protocol_whitelist": "file"},
            # Probing would otherwise decode a frame, and so allocate it, whatever size it claims.
            options={"max_pixels": str(MAX_PIXELS)},
            hwaccel=hwaccel,
            **LENIENT_TAGS,
        )
    except av.FFmpegError as error:
        raise StreamdeidError(f"{path}: not a video or picture that can be read, or too damaged to open") from error


def packets(container: InputContainer) -> Iterator[av.Packet]:
    """The packets of every stream that is not discarded."""
    for packet in container.demux():
        if packet.size:
            yield packet
        elif packet.pts is None and packet.dts is None:
            # PyAV's flush packets follow, and raise IndexError if a stream has appeared since the file was opened.
            return


def without_early_stamps(program_packets: Iterator[av.Packet], stream_index: int) -> Iterator[av.Packet]:
    """In a program stream, FFmpeg gives a frame whose start code spans two packs the next frame's stamp too."""
    held = None
    try:
        for packet in program_packets:
            if packet.stream_index != stream_index:
                yield packet
                continue
            earlier, held = held, packet
            if earlier is not None:
                if packet.pos is not None and (earlier.pos, earlier.pts) == (packet.pos, packet.pts):
                    earlier.pts = earlier.dts = None
                yield earlier
    except av.FFmpegError:
        yield from filter(None, [held])  # it was read before the damage
        raise
    yield from filter(None, [held])


def fraction(rational: Any) -> Fraction:
    """PyAV gives a Fraction, None or its own rational type, by version. Unknown becomes zero."""
    return Fraction(rational.numerator, rational.denominator) if rational else Fraction(0)
