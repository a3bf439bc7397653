"""Write zip archives and e-mail messages, in the standard form and in Outlook's."""

import struct
import warnings
import zipfile
from email.message import EmailMessage
from io import BytesIO

_END, _FREE, _TABLE = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD


def zipped(members, method=zipfile.ZIP_DEFLATED):
    """`members` is a dict, or pairs if a name comes twice."""
    stream = BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive, warnings.catch_warnings(action="ignore"):
        for name, content in members.items() if isinstance(members, dict) else members:
            archive.writestr(name, content)
    return stream.getvalue()


def message(text="See the attachments.", attached=(), *, page=None, **headers):
    mail = EmailMessage()
    usual = {"From": "Ana Conceição <Ana@Tatu.example>", "To": "rui@tatu.example", "Subject": "Orçamento"}
    for name, value in (usual | {"Date": "Fri, 15 Mar 2024 22:30:00 -0300"} | headers).items():
        mail[name] = value
    mail.set_content(text)
    if page:
        mail.add_alternative(page, subtype="html")
    for name, content in attached.items() if isinstance(attached, dict) else attached:
        if isinstance(content, EmailMessage):
            mail.add_attachment(content)
        else:
            data = content if isinstance(content, bytes) else content.encode()
            mail.add_attachment(data, "application", "octet-stream", filename=name)
    return mail


def outlook_item(properties, start=8, *, narrow=None, **children):
    """The streams of a message, a recipient or an attachment. `narrow` is a code page for its strings."""
    streams, table = {}, bytes(start)
    for tag, value in properties.items():
        if isinstance(value, int):
            table += struct.pack("<HHIQ", 3 if value < 1 << 32 else 0x40, tag, 0, value)
        elif isinstance(value, str):
            streams[f"__substg1.0_{tag:04X}001{'E' if narrow else 'F'}"] = value.encode(narrow or "utf-16-le")
        else:
            streams[f"__substg1.0_{tag:04X}{'000D' if isinstance(value, dict) else '0102'}"] = value
    for kind, items in children.items():
        streams |= {f"__{kind}_version1.0_#{number:08X}": item for number, item in enumerate(items)}
    return streams | {"__properties_version1.0": table}


def compound_file(tree):
    """A compound file of up to 7 MB, from a dict of streams and of dicts like itself."""
    large, small, entries = (bytearray(), [], 512), (bytearray(), [], 64), []

    def stored(data, space):
        sectors, table, size = space
        first, count = len(table), -(-len(data) // size)
        sectors += data.ljust(count * size, b"\0")
        table += [*range(first + 1, first + count), _END][:count]
        return first if data else _END

    def entry(name, content):
        number, fields = len(entries), {"name": name, "next": _FREE, "child": _FREE, "first": 0, "size": 0}
        entries.append(fields)
        if isinstance(content, dict):
            fields["kind"], before, link = 1 if number else 5, fields, "child"
            for child in sorted(content, key=lambda child: (len(child), child.upper())):
                before[link] = entry(child, content[child])
                before, link = entries[before[link]], "next"
        else:
            first = stored(content, small if len(content) < 4096 else large)
            fields |= {"kind": 2, "first": first, "size": len(content)}
        return number

    def packed(numbers, count=128):
        return struct.pack(f"<{len(numbers)}I", *numbers) + b"\xff" * (-len(numbers) % count * 4)

    def row(name, kind, next, child, first, size):
        wide = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBIII36xIQ", wide, len(wide), kind, 1, _FREE, next, child, first, size)

    entry("Root Entry", tree)
    entries[0] |= {"first": stored(bytes(small[0]), large), "size": len(small[0])}
    small_table = stored(packed(small[1]), large)
    directory = stored(b"".join(row(**fields) for fields in entries), large)
    sectors, table, _ = large
    own = range(len(table), len(table) + -(-len(table) // 127))
    counts = (len(own), directory, 0, 4096, small_table, -(-len(small[1]) // 128), _END, 0)
    header = struct.pack("<8s16x5H10x8I", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6, *counts)
    return header + packed(own, 109) + sectors + packed(table + [_TABLE] * len(own))
