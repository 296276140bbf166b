"""Carrying the counts of a message that is not sent over to one that is."""

from collections import Counter

from pipeline.messages import DecoderCounts


def add_decoder_counts(first: DecoderCounts, second: DecoderCounts) -> DecoderCounts:
    return DecoderCounts(
        frames=first.frames + second.frames,
        decoded=first.decoded + second.decoded,
        damaged_packets=first.damaged_packets + second.damaged_packets,
        reconnects=first.reconnects + second.reconnects,
        dropped_looks=dict(Counter(first.dropped_looks) + Counter(second.dropped_looks)),
        seconds=first.seconds + second.seconds,
    )
