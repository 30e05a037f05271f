"""The points of the face mesh. Left and right are the picture's."""

# Each part lists the numbers that its points have in the teacher's (MediaPipe's) mesh. Loops are in order.
# fmt: off
_PARTS = {
    "outline": (10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377, 152, 148, 176,
                149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109),
    "left_eye": (33, 163, 145, 154, 133, 157, 159, 161),
    "right_eye": (263, 390, 374, 381, 362, 384, 386, 388),
    "mouth": (78, 88, 87, 14, 317, 318, 308, 310, 312, 13, 82, 80),
    "lips": (61, 91, 84, 17, 314, 321, 291, 270, 267, 0, 37, 40),
    "left_brow": (70, 105, 107, 55, 52, 46),
    "right_brow": (300, 334, 336, 285, 282, 276),
    "nose": (4, 168, 197, 5, 2, 98, 327, 129, 358, 220, 440, 236, 456, 188, 412, 209, 429),
    "sockets": (226, 446, 229, 449, 231, 451, 244, 464, 223, 443),
    "skin": (50, 280, 116, 345, 101, 330, 206, 426, 187, 411, 212, 432, 214, 434, 143, 372, 199, 194, 418, 211, 431,
             151, 9, 69, 299, 68, 298),
}
# fmt: on
TEACHER_POINTS = [number for part in _PARTS.values() for number in part]
POINT_COUNT = len(TEACHER_POINTS)
PARTS = {name: [TEACHER_POINTS.index(number) for number in part] for name, part in _PARTS.items()}

FOREHEAD, CHIN = (TEACHER_POINTS.index(number) for number in (10, 152))
NOSE_TIP = TEACHER_POINTS.index(4)
MOUTH_CORNERS = [TEACHER_POINTS.index(number) for number in (61, 291)]
TEMPLES = [TEACHER_POINTS.index(number) for number in (234, 454)]  # just in front of the ears
EXPRESSION_COUNT = 52  # the teacher's scores, each from 0 to 1
BLINKS, FROWNS, RAISED_BROWS, SMILES = [9, 10], [1, 2], [3, 4, 5], [44, 45]  # among them
