"""Our SII parser on real and damaged images, and the generated files against each other."""

import random
import struct
import tracemalloc
from xml.etree import ElementTree

import pytest

from wiretick.eeprom import Controller, describe, probe_esi, probe_image
from wiretick.eeprom.sii import checksum, describe_from


@pytest.mark.parametrize("name", ["ek1100", "el2004", "el2828", "el2889"])
def test_beckhoffs_images_name_their_terminals(shared_data, name):
    found = describe((shared_data / f"eeprom/{name}.bin").read_bytes())
    assert (found.fault, found.vendor_id, found.extent_bytes) == (None, 2, 2048)
    assert found.product_code >> 16 == int(name[2:])
    assert found.name.startswith(name.upper())


def categories_of(image):
    found, offset = {}, 128
    while image[offset : offset + 2] != b"\xff\xff":
        kind, words = struct.unpack_from("<HH", image, offset)
        found[kind] = image[offset + 4 : offset + 4 + 2 * words]
        offset += 4 + 2 * words
    return found


def number(text):
    return int(text.replace("#x", "0x"), 0)


@pytest.mark.parametrize("controller", Controller)
def test_the_image_and_the_esi_file_describe_one_device(controller):
    image, esi = probe_image(controller), ElementTree.fromstring(probe_esi(controller))
    found, categories = describe(image), categories_of(image)
    device = esi.find("Descriptions/Devices/Device")
    assert found.fault is None
    assert found.vendor_id == number(esi.findtext("Vendor/Id"))
    assert found.product_code == number(device.find("Type").get("ProductCode"))
    assert found.name == device.findtext("Name")
    assert list(struct.iter_unpack("<HHB3x", categories[41])) == [
        tuple(number(sm.get(key)) for key in ("StartAddress", "DefaultSize", "ControlByte"))
        for sm in device.findall("Sm")
    ]
    for kind, tag in ((50, "TxPdo"), (51, "RxPdo")):
        assert list(struct.iter_unpack("<HB2xB2x", categories[kind][8:])) == [
            tuple(number(entry.findtext(key, "0")) for key in ("Index", "SubIndex", "BitLen"))
            for entry in device.findall(f"{tag}/Entry")
        ]


@pytest.mark.parametrize("controller", Controller)
def test_the_image_has_what_strict_masters_look_for(controller):
    categories = categories_of(probe_image(controller))
    assert len(categories[30]) == 32  # IgH
    assert categories[40].startswith(b"\x01\x02")  # EtherCrab


def test_damaged_images_are_described_in_bounded_time_and_memory():
    generator, faults = random.Random(3), set()
    tracemalloc.start()
    for _ in range(1500):
        image = bytearray(probe_image(Controller.ET1100))
        for _ in range(generator.randrange(12)):
            image[generator.randrange(len(image))] = generator.choice(b"\0\1\x0a\x1b\x1e\x9b\xff")
        if generator.random() < 0.8:
            image[14] = checksum(image)
        image = bytes(image[: generator.choice([462, generator.randrange(462)])])
        image += bytes(generator.choice([0, 0, 100_000]))
        reads = []

        def read(offset, size, image=image, reads=reads):
            assert offset % 2 == 0
            assert 0 <= offset <= offset + size <= len(image)
            reads.append(size)
            return image[offset : offset + size]

        found = describe_from(read, len(image))
        assert len(reads) < 300
        assert str(found).isprintable()
        assert found.extent_bytes <= len(image)
        faults.add(found.fault)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 5_000_000
    assert {None, "its checksum is wrong", "its categories do not end"} <= faults
