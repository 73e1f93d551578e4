"""Word files made by hand, with a name in every place where Word can keep one."""

import io
import zipfile

SCHEMAS = "http://schemas.openxmlformats.org"
SPACES = (
    f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" '
    f'xmlns:r="{SCHEMAS}/officeDocument/2006/relationships" '
    f'xmlns:mc="{SCHEMAS}/markup-compatibility/2006" xmlns:x="urn:other"'
)


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*content):
    return f"<w:p>{''.join(content)}</w:p>"


def field(instruction, result):
    def mark(step):
        return f'<w:r><w:fldChar w:fldCharType="{step}"/></w:r>'

    return mark("begin") + instruction + mark("separate") + run(result) + mark("end")


def instruction(text):
    return f"<w:r><w:instrText>{text}</w:instrText></w:r>"


def part(root, content):
    return f"<w:{root} {SPACES}>{content}</w:{root}>"


def links(*triples):
    lines = "".join(
        f'<Relationship Id="{id_}" Type="{SCHEMAS}/officeDocument/2006/relationships/{role}" '
        f'Target="{target}" TargetMode="{"External" if ":" in target else "Internal"}"/>'
        for id_, role, target in triples
    )
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{lines}</Relationships>'


def package(body, linked=(), more=()):
    top = [("a", "officeDocument", "/word/document.xml"), ("b", "core-properties", "core.xml")]
    files = {
        "_rels/.rels": links(*top),
        "word/document.xml": part("document", f"<w:body>{body}</w:body>"),
        "word/_rels/document.xml.rels": links(*linked),
        **dict(more),
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"Zorblat"
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def letter():
    """Qwyrt stands wherever a reader sees text, and Zorblat wherever they do not."""
    by = 'w:id="7" w:author="Zorblat Vex" w:date="2019-05-06T10:00:00Z"'
    box = f"<w:txbxContent>{paragraph(run('Box for Qwyrt'))}</w:txbxContent>"
    body = [
        paragraph(
            '<w:pPr><w:pStyle w:val="Zorblat"/><w:tabs><w:tab w:val="left" w:pos="9"/></w:tabs>',
            f"<w:pPrChange {by}><w:pPr/></w:pPrChange></w:pPr>",
            '<w:bookmarkStart w:id="1" w:name="Zorblat"/><w:commentRangeStart w:id="0"/>',
            run("Dear Qw", "<w:b/>"),
            "<w:proofErr/><w:r><w:softHyphen/></w:r>",
            run("y"),
            run("rt, hello &amp; welcome", "<w:i/>"),
            '<w:commentRangeEnd w:id="0"/><w:r><w:commentReference w:id="0"/></w:r>',
            '<w:r><w:footnoteReference w:id="2"/></w:r>',
        ),
        paragraph(
            f"<w:ins {by}>{run('Added Qwyrt')}</w:ins>",
            f"<w:del {by}><w:r><w:delText>Zorblat</w:delText></w:r></w:del>",
            f"<w:moveFrom {by}>{run('Zorblat')}</w:moveFrom>",
            run("Zorblat", "<w:vanish/>"),
        ),
        paragraph(
            f'<w:hyperlink r:id="web" w:tooltip="Zorblat">{run("link ")}</w:hyperlink>',
            field(instruction("IF ") + field(instruction("AUTHOR"), "Zorblat"), "Qwyrt "),
            f'<w:fldSimple w:instr="MERGEFIELD Zorblat">{run("merged")}</w:fldSimple>',
        ),
        '<w:sdt><w:sdtPr><w:alias w:val="Zorblat"/></w:sdtPr><w:sdtContent>',
        paragraph(
            run("Form"),
            '<w:r><w:drawing><x:docPr descr="Zorblat"/><x:blip r:embed="photo"/></w:drawing></w:r>',
            f"<w:r><mc:AlternateContent><mc:Choice><w:drawing>{box}</w:drawing></mc:Choice>",
            f"<mc:Fallback><w:pict>{box}</w:pict></mc:Fallback></mc:AlternateContent></w:r>",
            '<w:r><w:object><x:ole name="Zorblat"/></w:object></w:r><x:new>Zorblat</x:new>',
            "<!-- Zorblat --><?Zorblat?>Zorblat",
        ),
        "</w:sdtContent></w:sdt>",
        '<w:tbl><w:tblPr><w:tblCaption w:val="Zorblat"/></w:tblPr>',
        '<w:tblGrid><w:gridCol w:w="4000"/></w:tblGrid>',
        f"<w:tr><w:tc>{paragraph(run('Cell Qwyrt'))}</w:tc></w:tr>",
        f"<w:tr><w:trPr><w:del {by}/></w:trPr><w:tc>{paragraph(run('Zorblat'))}</w:tc></w:tr>",
        "</w:tbl>",
        paragraph(run("Signed, vex")),
        '<w:sectPr><w:headerReference w:type="default" r:id="Zorblat"/>',
        '<w:footerReference w:type="default" r:id="foot"/></w:sectPr>',
    ]
    style = '<w:style w:type="paragraph" w:styleId="Zorblat"><w:name w:val="Zorblat"/></w:style>'
    level = '<w:lvl w:ilvl="0"><w:lvlText w:val="Zorblat %1."/></w:lvl>'
    comment = f'<w:comment w:id="0" w:author="Zorblat" w:initials="Zorblat">{paragraph(run("Ask Qwyrt"))}</w:comment>'  # noqa: E501
    note = f'<w:footnote w:id="2">{paragraph(run("Note on Qwyrt"))}</w:footnote>'
    parts = {
        "Zorblat": ("header", part("hdr", paragraph(run("Header of Qwyrt")))),
        "foot": ("footer", part("ftr", paragraph(run("Page "), field(instruction("PAGE"), "1")))),
        "notes": ("footnotes", part("footnotes", note)),
        "talk": ("comments", part("comments", comment)),
        "looks": ("styles", part("styles", style)),
        "lists": ("numbering", part("numbering", f'<w:abstractNum w:abstractNumId="0">{level}</w:abstractNum>')),  # noqa: E501
        "set": ("settings", part("settings", '<w:docVars><w:docVar w:val="Zorblat"/></w:docVars>')),
        "photo": ("image", "Zorblat"),
        "custom": ("customXml", "<Zorblat/>"),
    }  # fmt: skip
    linked = [(name, role, f"{name}.xml") for name, (role, _) in parts.items()]
    files = {f"word/{name}.xml": content for name, (_, content) in parts.items()}
    files["core.xml"] = "<core><title>Zorblat</title><creator>Zorblat Vex</creator></core>"
    files["docProps/thumbnail.jpeg"] = "Zorblat"
    return package("".join(body), [*linked, ("web", "hyperlink", "mailto:Zorblat")], files)


def unpacked(data):
    """Every name and byte in the file, as one text."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [name.encode() + archive.read(name) for name in archive.namelist()]
        return b"".join([archive.comment, *parts]).decode()
