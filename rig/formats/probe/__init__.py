"""Generates all that comes from probe.toml."""

from typing import Any

from rig.formats.languages import BY_SUFFIX
from rig.formats.probe import c_source, esi, sii
from rig.formats.probe.device import Device, Entry, Object, ProcessArea
from rig.formats.schema import Constant, Field, Format, Record

_PACKAGE = "host/wiretick/eeprom/generated"
_ACCESS = {"never": "read", "preop": "write in PRE-OP", "always": "write"}


def _constants(device: Device) -> tuple[Constant, ...]:
    def number(name: str, value: int, doc: str) -> Constant:
        return Constant(name=name, value=value, doc=doc, hex=True)

    constants = [
        number("VENDOR_ID", device.vendor_id, "A placeholder."),
        number("PRODUCT_CODE", device.product_code, "The same for every slave controller."),
        Constant(name="REVISION", value=device.revision, doc="Part of the probe's identity."),
        Constant(name="MAILBOX_SIZE", value=device.mailbox_bytes, doc="Bytes, each way."),
        Constant(
            name="MINIMUM_CYCLE_NS", value=device.minimum_cycle_ns, doc="The shortest SYNC0 period."
        ),
    ]
    names = ("MAILBOX_OUT", "MAILBOX_IN", "OUTPUTS", "INPUTS")
    for index, (name, each) in enumerate(zip(names, device.sync_managers, strict=True)):
        constants.append(number(f"{name}_ADDRESS", each.address, f"SyncManager {index}'s start."))
        constants.append(number(f"{name}_CONTROL", each.control, "Its control byte."))
    return tuple(constants)


def _record(device: Device, area: ProcessArea) -> Record:
    def field(entry: Entry) -> Field:
        if entry.type == "bool":
            return Field(name=entry.name.lower(), type="u8", doc=f"{entry.doc} It is bit 0.")
        return Field(name=entry.name.lower(), type=entry.type, doc=entry.doc)

    declared = device.declared(area.object)
    return Record(
        name=declared.name.upper(),
        doc=f"PDO 0x{area.pdo:04X}, which maps object 0x{area.object:04X}.",
        fields=tuple(map(field, declared.members)),
    )


def _row(each: Object, entry: Entry) -> str:
    default = f"`{entry.text}`" if entry.text else f"0x{int(entry.value):X}"
    name = each.name if each.is_variable else f"{each.name}: {entry.name}"
    cells = [
        f"0x{each.index:04X}:{entry.subindex:02X}",
        name,
        entry.type,
        _ACCESS[entry.write],
        default,
        " ".join(entry.doc.split()),
    ]
    return f"| {' | '.join(cells)} |"


def _dictionary_table(device: Device) -> str:
    lines = ["## Object dictionary", ""]
    lines += ["| Entry | Name | Type | Access | Default | Meaning |", "| --- " * 6 + "|"]
    for each in device.dictionary:
        lines += [
            _row(each, entry)
            for entry in each.entries
            if entry.subindex > 0 or each.is_variable or entry.variable
        ]
    return "\n".join([*lines, ""])


def generate(spec: Format, table: dict[str, Any]) -> dict[str, str | bytes]:
    device = Device(**table["device"])
    records = (_record(device, device.outputs), _record(device, device.inputs))
    spec = spec.model_copy(update={"constants": _constants(device), "records": records})
    images = {name: sii.image(device, each) for name, each in device.controllers.items()}
    files: dict[str, str | bytes] = {
        "firmware/generated/probe.h": BY_SUFFIX[".h"](spec),
        "firmware/generated/probe_dictionary.c": c_source.dictionary(device, spec.notice),
        "firmware/generated/probe_sii.h": c_source.images(images, spec.notice),
        "host/master/generated/probe.h": BY_SUFFIX[".h"](spec),
        f"{_PACKAGE}/probe.py": BY_SUFFIX[".py"](spec),
        "docs/reference/probe-slave.md": f"{BY_SUFFIX['.md'](spec)}\n{_dictionary_table(device)}",
    }
    for name, controller in device.controllers.items():
        files[f"{_PACKAGE}/{name}.bin"] = images[name]
        files[f"{_PACKAGE}/{name}.xml"] = esi.document(device, controller, spec.notice)
    return files
