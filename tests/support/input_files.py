"""Writes small files of each format, and reads what wiretick makes of them."""

import io
import struct
import subprocess
import zipfile
from dataclasses import dataclass

import numpy as np

from wiretick.inputs import ReadOptions, open_input

EPOCH_NS = 1_769_781_969_000_000_000


@dataclass
class Seen:
    source: object
    ticks: np.ndarray
    rising: np.ndarray | None
    cycle: list | None
    gaps: list
    tags: list
    warnings: str
    invalid: str

    @property
    def ns(self):
        return [tick * self.source.tick_ns for tick in self.ticks.tolist()]

    @property
    def rises_ns(self):
        return [ns for ns, rises in zip(self.ns, self.rising, strict=True) if rises]


def seen_in(recording, channel=None):
    """Gather one channel, and hold the reader to the promises of `Chunk`."""
    channel = channel or recording.source.default_channel
    assert channel in recording.source.channels
    chunks = list(recording.chunks([channel, "tag"]))
    ends = [chunk.end_ticks for chunk in chunks]
    assert ends == sorted(ends)
    edges = [chunk.edges[channel] for chunk in chunks if channel in chunk.edges]
    ticks = np.concatenate([np.empty(0, np.int64), *(each.ticks for each in edges)])
    assert ticks.dtype == np.int64
    assert (ticks[1:] >= ticks[:-1]).all()

    def joined(name):
        parts = [getattr(each, name) for each in edges]
        return None if not parts or parts[0] is None else np.concatenate(parts)

    return Seen(
        recording.source,
        ticks,
        joined("rising"),
        None if joined("cycle") is None else joined("cycle").tolist(),
        [gap for chunk in chunks for gap in chunk.gaps],
        [value for chunk in chunks if chunk.tags for value in chunk.tags.value.tolist()],
        "\n".join([*recording.source.warnings, *(w for chunk in chunks for w in chunk.warnings)]),
        "\n".join(reason for chunk in chunks for reason in chunk.invalid_reasons),
    )


def read(path, **options):
    return seen_in(open_input(path, ReadOptions(**options)).recording)


def tshark_fields(need, path, shown, *fields, options=()):
    command = [need("tshark"), "-n", "-r", path, *options, "-Y", shown, "-T", "fields"]
    command += [word for field in fields for word in ("-e", field)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split("\t") for line in output.splitlines()]


def jittered(count, period=1_000_000, seed=0, spread=5000):
    noise = np.random.default_rng(seed).integers(0, spread, count)
    return (np.arange(1, count + 1) * period + noise).tolist()


def session(samples, *, rate="1 MHz", names=("D0",), unit_size=1, member_bytes=None, extra=None):
    """A sigrok session. Without `member_bytes` it is of version 1."""
    data = b"".join(int(sample).to_bytes(unit_size, "little") for sample in samples)
    lines = ["[device 1]", "capturefile = logic-1", f"unitsize = {unit_size}", "total probes = 64"]
    lines += [f"probe{n} = {name}" for n, name in enumerate(names, 1) if name]
    lines += [f"samplerate = {rate}"] if rate else []
    members = {"version": "2" if member_bytes else "1", "metadata": "\n".join(lines)}
    if member_bytes:
        starts = enumerate(range(0, len(data), member_bytes), 1)
        members |= sorted((f"logic-1-{n}", data[at : at + member_bytes]) for n, at in starts)
    else:
        members["logic-1"] = data
    return zipped(members | (extra or {}))


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def vcd(changes, names, timescale="1 ns"):
    """`changes` are rows of time, signal and level."""
    lines = [f"$timescale {timescale} $end", "$scope module top $end"]
    lines += [f"$var wire 1 {chr(33 + n)} {name} $end" for n, name in enumerate(names)]
    lines += ["$upscope $end", "$enddefinitions $end"]
    lines += [f"#{time}\n{level}{chr(33 + signal)}" for time, signal, level in changes]
    return "\n".join(lines) + "\n"


def saleae_digital(segments, version=1):
    """Each segment is a first level, a begin, an end and the transitions, in seconds."""
    data = struct.pack("<8sii", b"<SALEAE>", version, 0)
    data += struct.pack("<Q", len(segments)) if version else b""
    for level, begin, end, times in segments:
        data += struct.pack("<I", level) + (struct.pack("<d", 5e8) if version else b"")
        data += struct.pack(f"<ddQ{len(times)}d", begin, end, len(times), *times)
    return data


def npy(array):
    stored = io.BytesIO()
    np.save(stored, array)
    return stored.getvalue()


FPWR, LRD, LWR, LRW, FRMW = 5, 10, 11, 12, 14


def frame(datagrams, *, returned=False, index=0, vlans=0, source=0x10):
    """Each datagram is a command, an address and its data."""
    body = b""
    for place, (command, address, data) in enumerate(datagrams, 1):
        length = len(data) | (0x8000 if place < len(datagrams) else 0)
        body += struct.pack("<BBIHH", command, index % 256, address, length, 0)
        body += data + struct.pack("<H", 3 if returned else 0)
    link = b"\xff" * 6 + bytes([source | 2 * returned]) + b"\x10" * 5 + b"\x81\x00\x00\x05" * vlans
    return (link + b"\x88\xa4" + struct.pack("<H", 0x1000 | len(body)) + body).ljust(60, b"\0")


def exchanges(times_ns, address=0, *, command=LRW, slave_ns=None, clock_bytes=8, **options):
    """Return each frame sent, and its return 20 µs later, with their times."""
    packets = []
    for n, time_ns in enumerate(times_ns):
        for returned in (False, True):
            datagrams = [(command, address, bytes(4))]
            if slave_ns:
                clock = (slave_ns[n] * returned % 256**clock_bytes).to_bytes(clock_bytes, "little")
                datagrams.insert(0, (FRMW, 0x0910_1000, clock))
            data = frame(datagrams, returned=returned, index=n, **options)
            packets.append((time_ns + 20_000 * returned, data))
    return packets


def pcap(packets, order="<", link=1):
    data = [struct.pack(f"{order}IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 65535, link)]
    for time_ns, packet in packets:
        data += [struct.pack(f"{order}4I", *divmod(time_ns, 10**9), *[len(packet)] * 2), packet]
    return b"".join(data)


def pcapng(packets, order="<", dropped=0):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        length = struct.pack(f"{order}I", len(body) + 12)
        return struct.pack(f"{order}I", kind) + length + body + length

    data = [
        block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1)),
        block(1, struct.pack(f"{order}HHIHHB7x", 1, 0, 65535, 9, 1, 9)),
    ]
    for time_ns, packet in packets:
        fields = struct.pack(f"{order}5I", 0, *divmod(time_ns, 2**32), *[len(packet)] * 2)
        data.append(block(6, fields + packet))
    data.append(block(5, struct.pack(f"{order}3IHHQ4x", 0, 0, 0, 5, 8, dropped)))
    return b"".join(data)


def trapezoid(times_s, period_s=1e-3, first_rise_s=2.503e-4, ramp_s=4e-5):
    """From 0 to 3.3 V, through half of that at `first_rise_s` and each half period on."""
    phase = (np.asarray(times_s) - first_rise_s + period_s / 4) % period_s - period_s / 4
    distance = np.where(phase < period_s / 4, phase, period_s / 2 - phase)
    return 1.65 + 3.3 * np.clip(distance / ramp_s, -0.5, 0.5)


def scope_csv(maker, count=1000, step_s=5e-6):
    """The trapezoid on CH1, laid out as that maker's oscilloscopes do it."""
    times = np.arange(count) * step_s - 1e-3
    rows = list(zip(times, trapezoid(times), strict=True))
    plain = [f"{time:.6e},{volts:.4f}" for time, volts in rows]
    settings = [f"Record Length,{count},", f"Sample Interval,{step_s},", "Source,CH1,"]
    beside = [*settings, *[",,"] * count]
    lines = {
        "rigol": [
            "X,CH1,Start,Increment,",
            f"Sequence,Volt,-1.000000e-03,{step_s:e}",
            *(f"{n},{volts:.4e}," for n, (_, volts) in enumerate(rows)),
        ],
        "rigol-dho": [
            f"CH1V,t0 =-1.000000e-03, tInc = {step_s:e},",
            *(f"{volts:.4e},," for _, volts in rows),
        ],
        "rigol-ds1000b": [",CH1", "Second,Volt", *(f"{row}, " for row in plain)],
        "rigol-mso5000": ["Time(s),CH1(V)", *plain],
        "siglent": [
            f"Record Length,Analog:{count}",
            f"Sample Interval,CH1:{step_s:E}",
            "Vertical Units,CH1:V",
            "Vertical Scale,CH1:1.00",
            "Vertical Offset,CH1:0.00",
            "Horizontal Units,us",
            "Horizontal Scale,500.000000",
            "Model Number,SDS1104X-E",
            "Serial Number,SDS00000000000",
            "Software Version,6.1.37",
            "Source,CH1",
            "Second,Volt",
            *plain,
        ],
        "siglent-cml": [
            f"Record Length,{count},,Source,CH1",
            f"Sample Interval,{step_s},,Second,Volt",
            *(f"{'Vertical Scale,1.00,' if n < 5 else ',,'},{row}" for n, row in enumerate(plain)),
        ],
        "tektronix": [
            "Model,MDO3014",
            "Firmware Version,1.20",
            "",
            "Waveform Type,ANALOG",
            "Point Format,Y",
            "Horizontal Units,s",
            "Horizontal Scale,0.0005",
            f"Sample Interval,{step_s}",
            f"Record Length,{count}",
            "Gating,0.0% to 100.0%",
            "Probe Attenuation,10",
            "Vertical Units,V",
            ",",
            "Label,",
            "TIME,CH1",
            *plain,
        ],
        "tektronix-tds": [f"{left},{row}," for left, row in zip(beside, plain, strict=False)],
        "keysight": ["x-axis,CH1", "second,Volt", *plain],
    }
    return "\n".join(lines[maker]) + "\n"


CYCLICTEST = """\
# /dev/cpu_dma_latency set to 0us
# Histogram
000000 000000\t000000
000001 000090\t000010
000002 000009\t000088
000003 000001\t000000
# Total: 000000100 000000098
# Min Latencies: 00001 00001
# Avg Latencies: 00001 07502
# Max Latencies: 00003 750000
# Histogram Overflows: 00000 00002
# Histogram Overflow at cycle number:
# Thread 0:
# Thread 1: 00017 00042
"""

CYCLICTEST_JSON = """\
{
  "file_version": 1,
  "num_threads": 1,
  "resolution_in_ns": 0,
  "thread": {
    "0": {"histogram": {"1": 10, "2": 88}, "cycles": 100, "min": 1, "max": 750000, "avg": 7502.5}
  }
}
"""

# The start of what cyclictest 2.6 printed with -v, and of what rtla 6.12 printed with -k -n.
CYCLICTEST_LIST = """\
Max CPUs = 2
Online CPUs = 2
# /dev/cpu_dma_latency set to 0us
Thread 0 Interval: 5500
Thread 1 Interval: 6000
       0:       0:     512
       0:       1:     658
       0:       2:      98
       1:       0:     776
       1:       1:      63
"""

RTLA_TOP = """\
\x1bc                                     Timer Latency
  0 00:00:01   |          IRQ Timer Latency (ns)        |         Thread Timer Latency (ns)
CPU COUNT      |      cur       min       avg       max |      cur       min       avg       max
  0 #20        |   373210    273220    525607   2896190 |   719590    485950    894952   3086920
  1 #20        |   118800    118800    298657    745450 |   359110    312390    631841   1078510
---------------|----------------------------------------|---------------------------------------
ALL #40     e0 |             118800    412132   2896190 |             312390    763396   3086920
\x1bc                                     Timer Latency
  0 00:00:02   |          IRQ Timer Latency (ns)        |         Thread Timer Latency (ns)
CPU COUNT      |      cur       min       avg       max |      cur       min       avg       max
  0 #40        |   320530    167000    431439   2896190 |   575320    334230    787740   3086920
  1 #40        |    91980     91980    290858   1054470 |   299880    238380    676459   2992020
---------------|----------------------------------------|---------------------------------------
ALL #80     e0 |              91980    361148   2896190 |             238380    732100   3086920
"""

RTLA = """\
# RTLA timerlat histogram
# Time unit is microseconds (us)
# Duration:   0 00:00:01
Index   IRQ-000   Thr-000   IRQ-001   Thr-001
0            70         0        95         0
1            30         0         5        20
4             0        99         0        80
over:         0         1         0         0
count:      100       100       100       100
min:          0         4         0         1
avg:          0         7         0         3
max:          1       304         1         4
ALL:        IRQ       Thr
count:      200       200
min:          0         1
avg:          0         5
max:          1       304
"""
