"""Set up one of FFmpeg's video filters."""

import av
import av.filter

from streamdeid.media.colour import MATRIX_UNSPECIFIED

_USUAL_MATRICES = (1, 4, 5, 6, 7, 9)  # H.273 codes. A filter refuses the reserved ones, which cameras do write.


def filter_input(image: av.VideoFrame) -> str:
    """What a filter must be told of its frames.

    Some take only planar formats. Without the colour, a GPU's or a capture card's would become untagged BT.601.
    """
    matrix = image.colorspace if image.colorspace in _USUAL_MATRICES else MATRIX_UNSPECIFIED
    colour = f"colorspace={matrix}:range={image.color_range}"
    return f"video_size={image.width}x{image.height}:pix_fmt={image.format.name}:{colour}:time_base=1"


def filter_graph(setup: str, name: str, options: str) -> av.filter.Graph:
    graph = av.filter.Graph()
    graph.threads = 1
    graph.link_nodes(graph.add("buffer", setup), graph.add(name, options), graph.add("buffersink")).configure()
    return graph
