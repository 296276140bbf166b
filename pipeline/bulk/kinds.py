"""What a file met in a folder probably is, told without a decoder."""

import re
from pathlib import Path


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


VIDEO_SUFFIXES = _words(
    "264 265 3g2 3gp asf av1 avi dav divx dv f4v flv h264 h265 hevc ivf m2t m2ts m2v m4a m4v mjpeg "
    "mjpg mkv mov mp4 mpeg mpg mts mxf ogv ps rm rmvb ts vob webm wmv"
)
PICTURE_SUFFIXES = _words(
    "avif bmp gif heic heif jfif jp2 jpe jpeg jpg pbm pgm png pnm ppm tif tiff webp"
)
SIDE_SUFFIXES = PICTURE_SUFFIXES | _words(
    "bat cfg concat csv db dll doc docx ds_store exe ffconcat htm html ico idx inf ini json jsonl "
    "lnk lock log m3u m3u8 md md5 mpd nfo pdf pls sdp sha256 smi sqlite sqlite-shm sqlite-wal srt "
    "sub svg thm toml txt url vtt xls xlsx xml xmp xspf yaml yml zip"
)
EXPORT_MARK = ".facesieve."  # in the names of clips and boxed copies, so that none is scanned

_VIDEO_SIGNATURE = re.compile(
    rb"....ftyp(?!avi[fs]|hei[cmsx]|m[is]f1|crx )"  # MP4 and its kin, less those that hold pictures
    rb"|\x1a\x45\xdf\xa3|RIFF....AVI |FLV\x01|DHAV|IMKH|\x30\x26\xb2\x75"
    rb"|\x00\x00\x01\xba|\x00\x00\x00\x01[\x09\x40\x67]"  # MPEG-PS; raw H.264 and H.265
    rb"|G[\x00-\x1f\x40-\x5f][\x00-\x1f].{185}G.{187}G",  # MPEG-TS
    re.DOTALL,
)
_SIGNATURE_BYTES = 512


def suffix(path: str) -> str:
    return path.rpartition(".")[2].lower()


def is_beside_video(path: str) -> bool:
    """Whether to pass a file over unopened by the decoder. Content outranks the name."""
    if _is_resource_fork(path) or EXPORT_MARK in path.rpartition("/")[2]:
        return True
    return suffix(path) in SIDE_SUFFIXES and not starts_like_video(Path(path))


def is_beside_pictures(path: str) -> bool:
    other_suffix = suffix(path) in SIDE_SUFFIXES or suffix(path) in VIDEO_SUFFIXES
    return _is_resource_fork(path) or (other_suffix and suffix(path) not in PICTURE_SUFFIXES)


def starts_like_video(path: Path) -> bool:
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            return False
        with path.open("rb", buffering=0) as file:
            return bool(_VIDEO_SIGNATURE.match(file.read(_SIGNATURE_BYTES)))
    except OSError:
        return False


def _is_resource_fork(path: str) -> bool:
    return path.rpartition("/")[2].startswith("._")
