"""Store given pictures in the awkward ways that real files do.

`VIDEO_CASES[name](folder, frames)` and `PICTURE_CASES[name](folder, picture)` take upright HxWx3 uint8 RGB, with
sides divisible by 4, and give a file in which a viewer sees that content. Videos want at least 6 frames. The cases
in `GREY_CASES` lose the colour, "odd_size" loses its last row and column, and "size_change" half its sharpness.
"""

import io
import struct
import zlib
from fractions import Fraction
from functools import partial

import av
import cv2
import numpy as np
import pillow_heif
import tifffile
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from streamdeid.media.priority import keeping_priority

RATE = 10
BEEP_SECONDS = 0.3  # After the first frame, on a first audio track. Each further track beeps 0.1 s later.
SECRET = "Private-Lane-7"  # In every tag, so that a leak can be found by searching the output's bytes.
GREY_CASES = {"grey", "grey_16_bit", "grey_transparent", "grey_transparent_16_bit"}
# How a video behind a JPEG begins. Its bytes soon look like a marker that a JPEG must not have there.
TRAILER = b"\0\0\0\x18ftypmp42" + SECRET.encode() + b"\xff\xd8\xff\x55" * 8

_FAST_AND_GOOD = {
    "libx264": {"preset": "superfast", "crf": "10"},
    "libx265": {"preset": "ultrafast", "crf": "10", "x265-params": "log-level=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "8"},
    "libsvtav1": {"preset": "12", "crf": "8"},
    "mjpeg": {"qmin": "1", "qmax": "1"},
}
_SWSCALE_MATRIX = {1: "ITU709", 2: "ITU601", 6: "ITU601", 9: "BT2020"}


def write_video(
    path,
    frames,
    *,
    codec="libx264",
    pix_fmt="yuv420p",
    muxer=None,
    rate=RATE,
    times=None,
    matrix=2,
    full_range=False,
    transfer=2,
    options=None,
    audio=(),
    audio_first=False,
    audio_delay_seconds=0.0,
    audio_layout="mono",
    audio_rate=48_000,
    muxer_options=None,
    prepare=None,
):
    """`audio` names one encoder a track. `prepare(container, stream)` may add streams, and return their packets."""
    times = [index / rate for index in range(len(frames))] if times is None else times
    tick = 1 / Fraction(rate if path.suffix.lower() in (".avi", ".h264", ".hevc", ".mxf") else 1000)
    with av.open(f"file:{path}", "w", muxer, container_options=muxer_options or {}) as container:
        tracks = [_add_audio(container, name, audio_layout, audio_rate) for name in audio if audio_first]
        options = _FAST_AND_GOOD.get(codec, {}) | (options or {})
        if codec == "libx265" and len(frames) < 3:
            options["bf"] = "0"  # with B-frames, x265 takes so short a video's decoding times from unset memory
        stream = container.add_stream(codec, rate, options, time_base=tick)
        tracks += [_add_audio(container, name, audio_layout, audio_rate) for name in audio if not audio_first]
        context = stream.codec_context
        context.height, context.width = frames[0].shape[:2]
        context.pix_fmt, context.thread_count = pix_fmt, 1
        context.color_range, context.colorspace, context.color_trc = 1 + full_range, matrix, transfer
        context.color_primaries = matrix
        packets = list((prepare and prepare(container, stream)) or [])
        with keeping_priority():
            container.start_encoding()
        for rgb, seconds in zip(frames, times, strict=True):
            image = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24").reformat(
                format=pix_fmt, dst_colorspace=_SWSCALE_MATRIX[matrix], dst_color_range=1 + full_range, threads=1
            )
            image.pts, image.time_base = round(seconds / tick), tick
            packets += stream.encode(image)
        packets += stream.encode(None)
        for packet in packets:
            packet.duration = packet.duration or round(1 / (rate * packet.time_base))
        for number, track in enumerate(tracks):
            beep_seconds = times[0] + BEEP_SECONDS + number / 10
            packets += _beep(track, times[0] + audio_delay_seconds, beep_seconds, times[-1] + 1 / rate)
        container.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return path


def _add_audio(container, encoder, layout, rate):
    rate = 8000 if encoder in ("pcm_mulaw", "pcm_alaw") else rate
    track = container.add_stream(encoder, rate, bit_rate=64_000)
    track.codec_context.layout = layout
    return track


def _beep(track, start_seconds, beep_seconds, end_seconds):
    """Packets of silence, with 50 ms of tone."""
    rate, layout = track.codec_context.sample_rate, track.codec_context.layout
    first = round(start_seconds * rate)
    seconds = np.arange(first, round(end_seconds * rate)) / rate - beep_seconds
    wave = (20_000 * np.sin(2 * np.pi * 1000 * seconds) * ((seconds >= 0) & (seconds < 0.05))).astype(np.int16)
    packets = []
    for offset in range(0, len(wave), rate // 4):
        samples = wave[offset : offset + rate // 4].repeat(layout.nb_channels)
        sound = av.AudioFrame.from_ndarray(samples[None], "s16", layout.name)
        sound.sample_rate, sound.time_base, sound.pts = rate, Fraction(1, rate), first + offset
        packets += track.encode(sound)
    return packets + track.encode(None)


def _plain(name, **settings):
    return lambda folder, frames: write_video(folder / name, frames, **settings)


def variable_times(count):
    return [round(seconds, 3) for seconds in np.cumsum([0, *np.resize([0.04, 0.21, 0.033, 0.117], count - 1)])]


def _variable_frame_rate(folder, frames):
    times = variable_times(len(frames))
    return write_video(folder / "variable.mp4", frames, times=times, options={"bf": "0"}, audio=["aac"])


def _late_start(folder, frames, name):
    return write_video(folder / name, frames, times=[100 + i / RATE for i in range(len(frames))], audio=["aac"])


def join_transport_streams(path, parts, starts_seconds, **settings):
    """One recording after another in one file, each on its own clock."""
    content = b""
    for frames, start_seconds in zip(parts, starts_seconds, strict=True):
        times = [start_seconds + index / RATE for index in range(len(frames))]
        content += write_video(path, frames, times=times, **settings).read_bytes()
    path.write_bytes(content)
    return path


def _backwards_timestamps(folder, frames):
    half = len(frames) // 2
    return join_transport_streams(folder / "backwards.ts", [frames[:half], frames[half:]], [30, 5])


def _size_change(folder, frames):
    half = len(frames) // 2
    small = [cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for rgb in frames[half:]]
    return join_transport_streams(folder / "resized.ts", [frames[:half], small], [1, 1 + half / RATE])


def _rotated(folder, frames, degrees, mirrored=False):
    stored = [np.rot90(rgb[:, ::-1] if mirrored else rgb, -degrees // 90) for rgb in frames]
    return write_video(
        folder / "phone.mp4", stored, prepare=lambda _, stream: stream.set_display_rotation(degrees, hflip=mirrored)
    )


def _non_square(folder, frames, aspect, degrees=0):
    def prepare(_, stream):
        stream.codec_context.sample_aspect_ratio = aspect
        stream.set_display_rotation(degrees)

    scale = {"fx": float(min(1, 1 / aspect)), "fy": float(min(1, aspect)), "interpolation": cv2.INTER_AREA}
    stored = [cv2.resize(np.rot90(rgb, -degrees // 90), None, **scale) for rgb in frames]
    return write_video(folder / "anamorphic.mp4", stored, prepare=prepare)


def _odd_size(folder, frames):
    return write_video(folder / "odd.mkv", [rgb[:-1, :-1] for rgb in frames], codec="libvpx-vp9")


def _interlaced(folder, frames):
    """The bottom field is first. By the top one, the scene has moved 4 pixels."""
    combed = [rgb.copy() for rgb in frames]
    for rgb in combed:
        rgb[::2, 4:] = rgb[::2, :-4].copy()
    options = {"flags": "+ildct+ilme"}
    return write_video(folder / "interlaced.ts", combed, pix_fmt="yuv422p", options=options)


def _hdr_pq(folder, frames):
    """SDR white at 203 nits, as broadcasters put it."""
    power = ((np.arange(256) / 255) ** 2.2 * 203 / 10_000) ** (2610 / 16384)
    signal = np.rint(255 * ((3424 + 32 * 2413 * power) / (4096 + 32 * 2392 * power)) ** (2523 / 32)).astype(np.uint8)
    stored = [signal[rgb] for rgb in frames]
    return write_video(folder / "pq.mp4", stored, codec="libx265", pix_fmt="yuv420p10le", matrix=9, transfer=16)


def _gif(folder, frames):
    first, *rest = (Image.fromarray(rgb).quantize(256) for rgb in frames)
    for index, picture in enumerate(rest):  # Pillow merges frames that are equal.
        picture.putpixel((0, 0), index % 256)
    first.save(folder / "loop.gif", save_all=True, append_images=rest, duration=1000 // RATE, loop=0)
    return folder / "loop.gif"


def _jpeg_bytes(rgb):
    content = io.BytesIO()
    Image.fromarray(rgb).save(content, "JPEG")
    return content.getvalue()


def _packet(stream, content):
    packet = av.Packet(content)
    packet.stream, packet.time_base, packet.pts, packet.dts, packet.duration = stream, Fraction(1, RATE), 0, 0, 1
    packet.is_keyframe = True
    return packet


def _with_extras(folder, frames):
    """Tags, chapters, subtitles, an attachment, and the first frame again as cover art and as a second video."""

    def prepare(container, stream):
        container.metadata.update(title=SECRET, location="+48.8577+002.2950/", model=SECRET)
        stream.metadata["title"] = container.streams.audio[0].metadata["title"] = SECRET
        container.set_chapters([{"id": 1, "start": 0, "end": 1, "time_base": Fraction(1, 2), "metadata": {}}])
        small = np.ascontiguousarray(frames[0][::2, ::2])
        preview = container.add_mux_stream("mjpeg", RATE, width=small.shape[1], height=small.shape[0])
        subtitles = container.add_mux_stream("subrip")
        container.add_attachment("cover.jpg", "image/jpeg", _jpeg_bytes(frames[0]))
        container.add_attachment("notes.txt", "text/plain", SECRET.encode())
        return [_packet(preview, _jpeg_bytes(small)), _packet(subtitles, SECRET.encode())]

    return write_video(folder / "extras.mkv", frames, audio=["aac"], prepare=prepare)


def _with_phone_tags(folder, frames):
    """The time code makes a data stream."""

    def prepare(container, _):
        container.metadata.update(location="+48.8577+002.2950/", comment=SECRET, timecode="01:02:03:04")

    return write_video(folder / "tagged.mov", frames, prepare=prepare)


VIDEO_CASES = {
    "h264_mp4": _plain("plain.mp4"),
    "hevc_mov": _plain("plain.mov", codec="libx265"),
    "vp9_webm": _plain("plain.webm", codec="libvpx-vp9", audio=["libopus"]),
    "av1_mkv": _plain("plain.mkv", codec="libsvtav1"),
    "mjpeg_avi": _plain("webcam.avi", codec="mjpeg", pix_fmt="yuvj422p", full_range=True, audio=["pcm_s16le"]),
    "h264_avi": _plain("b-frames.avi", options={"x264-params": "b-adapt=0:bframes=2"}),
    "h264_ts": _plain("plain.ts", audio=["aac"]),
    "rgb_mov": _plain("screen.mov", codec="png", pix_fmt="rgb24", full_range=True),
    "gif": _gif,
    "raw_h264": _plain("recorder.h264"),
    "variable_frame_rate": _variable_frame_rate,
    "late_start_ts": partial(_late_start, name="late.ts"),
    "late_start_mkv": partial(_late_start, name="late.mkv"),
    "backwards_timestamps": _backwards_timestamps,
    "rotated_90": partial(_rotated, degrees=90),
    "rotated_180": partial(_rotated, degrees=180),
    "rotated_270": partial(_rotated, degrees=270),
    "mirrored": partial(_rotated, degrees=0, mirrored=True),
    "rotated_and_mirrored": partial(_rotated, degrees=90, mirrored=True),
    "wide_pixels": partial(_non_square, aspect=Fraction(2)),
    "tall_pixels": partial(_non_square, aspect=Fraction(1, 2)),
    "wide_pixels_rotated": partial(_non_square, aspect=Fraction(2), degrees=90),
    "odd_size": _odd_size,
    "interlaced": _interlaced,
    "size_change": _size_change,
    "bt601_limited": _plain("601.mp4", matrix=6),
    "bt601_full": _plain("601-full.mp4", matrix=6, full_range=True),
    "bt709_limited": _plain("709.mp4", matrix=1),
    "bt709_full": _plain("709-full.mp4", matrix=1, full_range=True),
    "10_bit": _plain("deep.mkv", pix_fmt="yuv422p10le", matrix=1),
    "hdr_hlg": _plain("hlg.mov", codec="libx265", pix_fmt="yuv420p10le", matrix=9, transfer=18),
    "hdr_pq": _hdr_pq,
    "grey": _plain("night.mkv", codec="ffv1", pix_fmt="gray", full_range=True),
    "one_audio_track": _plain("sound.mp4", audio=["aac"]),
    "several_audio_tracks": _plain("tracks.mkv", audio=["aac", "libopus", "flac"]),
    "audio_first": _plain("audio-first.mp4", audio=["aac"], audio_first=True),
    "g711_audio": _plain("camera.mov", audio=["pcm_mulaw"]),
    "extra_streams": _with_extras,
    "phone_tags": _with_phone_tags,
    "awkward_name": _plain("rtsp: 100%d видео 映像 10:30.MP4", muxer="mp4"),
}


def _saved(name, mode="RGB", **options):
    def build(folder, picture):
        Image.fromarray(picture).convert(mode, palette=Image.Palette.ADAPTIVE).save(folder / name, **options)
        return folder / name

    return build


def stored_for_orientation(picture, orientation):
    """What a camera stores, for a viewer to turn into `picture` by this EXIF orientation."""
    across = picture.swapaxes(0, 1)
    turns = [picture, picture[:, ::-1], picture[::-1, ::-1], picture[::-1]]
    return np.ascontiguousarray([*turns, across, across[::-1], across[::-1, ::-1], across[:, ::-1]][orientation - 1])


def _orientation_exif(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def _oriented(folder, picture, orientation, name="turned.jpg", **options):
    stored = Image.fromarray(stored_for_orientation(picture, orientation))
    stored.save(folder / name, exif=_orientation_exif(orientation), **options)
    return folder / name


def _transparent(folder, picture, mode="RGB", hidden=False):
    """Opacity follows the picture's brightness, and so holds its likeness. Or it is zero, and hides the picture."""
    image = Image.fromarray(picture).convert(mode)
    image.putalpha(0 if hidden else image.convert("L"))
    image.save(folder / "clear.png")
    return folder / "clear.png"


def widen(samples):
    """8 bits to 16, with the picture again in the low byte."""
    return samples.astype(np.uint16) * 257


def _png_16_bit(folder, picture, mode="RGB", orientation=1):
    """Built chunk by chunk: no library here writes every kind."""
    image = Image.fromarray(stored_for_orientation(picture, orientation)).convert(mode)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in widen(np.asarray(image)))
    header = struct.pack(">IIBBBBB", *image.size, 16, {"L": 0, "RGB": 2, "LA": 4, "RGBA": 6}[mode], 0, 0, 0)
    exif = _orientation_exif(orientation).tobytes().removeprefix(b"Exif\0\0")
    return write_png(folder / "deep.png", IHDR=header, eXIf=exif, IDAT=zlib.compress(rows, 1))


def write_png(path, **chunks):
    content = b"\x89PNG\r\n\x1a\n"
    for name, body in {**chunks, "IEND": b""}.items():
        content += struct.pack(">I4s", len(body), name.encode()) + body
        content += struct.pack(">I", zlib.crc32(name.encode() + body))
    path.write_bytes(content)
    return path


def _tiff_16_bit(folder, picture):
    (folder / "scan.tif").write_bytes(cv2.imencode(".tif", widen(picture[..., ::-1]))[1])
    return folder / "scan.tif"


def _camera_jpeg(folder, picture):
    """GPS, camera, a comment, a thumbnail of the same picture, and a motion photo's video after the end."""
    exif = Image.Exif()
    exif[ExifTags.Base.Model] = SECRET
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSAreaInformation: SECRET.encode()}
    tags = exif.tobytes() + _jpeg_bytes(cv2.resize(picture, (64, 48)))
    Image.fromarray(picture).save(folder / "camera.jpg", quality=95, exif=tags, comment=SECRET)
    with (folder / "camera.jpg").open("ab") as file:
        file.write(b"\0\0\0\x18ftypmp42" + SECRET.encode())
    return folder / "camera.jpg"


def _png_with_text(folder, picture):
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", SECRET)
    return _saved("text.png", pnginfo=text)(folder, picture)


def _two_pictures(folder, picture, name, **options):
    return _saved(name, save_all=True, append_images=[Image.fromarray(picture[::-1])], **options)(folder, picture)


def _without_end_marker(folder, picture, **options):
    path = _saved("panorama.jpg", quality=95, **options)(folder, picture)
    path.write_bytes(path.read_bytes()[:-2] + TRAILER)
    return path


def _heic(folder, picture, orientation=1, **options):
    """As a phone saves it: turned by the container and by EXIF at once, with a thumbnail and a camera's name."""
    exif = _orientation_exif(orientation)
    exif[ExifTags.Base.Model] = SECRET
    stored = stored_for_orientation(picture, orientation)
    mode, size = "RGB;16" if stored.dtype == np.uint16 else "RGB", stored.shape[1::-1]
    options |= {"quality": 90, "exif": exif.tobytes(), "thumbnails": [32], "enc_params": {"preset": "ultrafast"}}
    pillow_heif.encode(mode, size, stored.tobytes(), folder / "phone.HEIC", **options)
    return folder / "phone.HEIC"


def _preview_first(folder, picture):
    with tifffile.TiffWriter(folder / "scan.tif") as tiff:
        tiff.write(picture[::4, ::4], subfiletype=1)
        tiff.write(picture)
    return folder / "scan.tif"


SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()

PICTURE_CASES = {
    "jpeg": _saved("plain.jpg", quality=95),
    "png": _saved("plain.png"),
    "webp": _saved("plain.webp", lossless=True, method=0),
    "bmp": _saved("plain.bmp"),
    "palette": _saved("palette.png", "P"),
    "cmyk": _saved("print.jpg", "CMYK", quality=95),
    "colour_profile": _saved("profile.jpg", quality=95, icc_profile=SRGB_PROFILE),
    **{f"orientation_{n}": partial(_oriented, orientation=n, quality=95) for n in range(2, 9)},
    "orientation_tiff": partial(_oriented, orientation=6, name="turned.tif"),
    "orientation_16_bit": partial(_png_16_bit, orientation=6),
    "grey": _saved("grey.jpg", "L", quality=95),
    "transparent": _transparent,
    "hidden_by_transparency": partial(_transparent, hidden=True),
    "grey_transparent": partial(_transparent, mode="L"),
    "16_bit": _png_16_bit,
    "16_bit_tiff": _tiff_16_bit,
    "grey_16_bit": partial(_png_16_bit, mode="L"),
    "transparent_16_bit": partial(_png_16_bit, mode="RGBA"),
    "grey_transparent_16_bit": partial(_png_16_bit, mode="LA"),
    "camera_tags": _camera_jpeg,
    "png_text": _png_with_text,
    "two_pages": partial(_two_pictures, name="pages.tiff"),
    "two_pictures_jpeg": partial(_two_pictures, name="stereo.jpg", format="MPO", quality=95),
    "preview_first": _preview_first,
    "no_end_marker": _without_end_marker,
    "no_end_marker_progressive": partial(_without_end_marker, progressive=True),
    "no_end_marker_with_restarts": partial(_without_end_marker, restart_marker_rows=1),
    "heic": partial(_heic, orientation=6),
    "heic_10_bit": lambda folder, picture: _heic(folder, widen(picture)),
    "avif": partial(_oriented, orientation=6, name="phone.avif", quality=95, speed=10),
    "png_named_jpg": _saved("misnamed.jpg", format="PNG"),
    "awkward_name": _saved("http: 100%d фото 写真.JPG", quality=95),
}
