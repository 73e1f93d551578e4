"""The control words of RTF that mean something to us. Any other is dropped."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: Formatting that is copied, with its number.
FORMATTING = _words("""
    plain b i ul ulnone uldb strike caps scaps sub super nosupersub fs
    pard ql qc qr qj li ri fi sb sa sl slmult tx tqr tqc tqdec keepn pagebb rtlpar ltrpar
    trowd intbl cellx trgaph trleft trhdr clmgf clmrg clvmgf clvmrg
    brdrs brdrw brdrnone brdrt brdrb brdrl brdrr clbrdrt clbrdrb clbrdrl clbrdrr
    paperw paperh margl margr margt margb landscape facingp
    sectd sbknone titlepg cols lndscpsxn pgwsxn pghsxn chftn chpgn
""")
#: What is written for each, and the gap that it reads as.
GAPS = {
    "par": ("par", "\n"), "\n": ("par", "\n"), "\r": ("par", "\n"), "line": ("line", "\n"),
    "page": ("page", "\n"), "column": ("column", "\n"), "sect": ("sect", "\n"),
    "tab": ("tab", "\t"), "nestcell": ("tab", "\t"),
}  # fmt: skip
CHARACTERS = {
    "emdash": "\u2014", "endash": "\u2013", "bullet": "\u2022", "lquote": "\u2018",
    "rquote": "\u2019", "ldblquote": "\u201c", "rdblquote": "\u201d", "emspace": " ",
    "enspace": " ", "qmspace": " ", "~": "\xa0", "_": "-",
}  # fmt: skip
#: Groups whose text stands apart from the body's, with the switch without which no page has them.
ASIDES = {
    "header": "", "footer": "", "headerr": "", "footerr": "", "footnote": "",
    "headerl": "facingp", "footerl": "facingp", "headerf": "titlepg", "footerf": "titlepg",
}  # fmt: skip
#: Groups that name whoever wrote or changed the file.
AUTHORS = _words("author operator manager revtbl atnauthor")
#: Groups that are no text, though they need not say so by a star.
NO_TEXT = _words("""
    colortbl stylesheet info filetbl listtable listoverridetable xe tc txe rxe pn pntxta
    pntxtb ftnsep ftnsepc ftncn aftnsep aftnsepc aftncn nonshppict shprslt sp template docvar
    nextfile private bkmkstart bkmkend formfield datafield generator userprops atnid objdata
""")
#: Groups that are counted as they are left out.
LOSSES = {
    "pict": "picture or shape", "shp": "picture or shape", "shppict": "picture or shape",
    "do": "picture or shape", "NeXTGraphic": "picture or shape", "object": "embedded object",
    "mmath": "embedded object", "annotation": "comment",
}  # fmt: skip
TEXT_BOXES = "shptxt", "dptxbxtext"
CHARSETS = {
    77: "mac_roman", 128: "cp932", 129: "cp949", 134: "gbk", 136: "cp950", 161: "cp1253",
    162: "cp1254", 163: "cp1258", 177: "cp1255", 178: "cp1256", 186: "cp1257", 204: "cp1251",
    222: "cp874", 238: "cp1250", 254: "cp437", 255: "cp850",
}  # fmt: skip
