"""Excel workbooks, spelled out as XML so that a test can write what each program writes."""

import io
import zipfile
from xml.sax.saxutils import escape, quoteattr

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


class Xml(str):
    """A cell's attributes and content: what follows `<c r="A1"`."""


def styled(style: int, number: object) -> Xml:
    return Xml(f' s="{style}"><v>{number}</v>')


def cell(reference: str, value: object) -> str:
    if isinstance(value, Xml):
        rest = str(value)
    elif isinstance(value, str):
        rest = f' t="inlineStr"><is><t xml:space="preserve">{escape(value)}</t></is>'
    else:
        rest = f' t="b"><v>{value:d}</v>' if isinstance(value, bool) else f"><v>{value}</v>"
    return f'<c r="{reference}"{rest}</c>'


def sheet(*rows: list[object], after: str = "") -> str:
    body = "".join(f'<row r="{number}">' + "".join(cell(f"{chr(65 + column)}{number}", value)
                                                   for column, value in enumerate(row) if value is not None) + "</row>"
                   for number, row in enumerate(rows, 1))
    return f'<worksheet xmlns="{MAIN}" xmlns:r="{LINKS}"><sheetData>{body}</sheetData>{after}</worksheet>'


def links(*targets: tuple[str, str]) -> str:
    return ('<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
            + "".join(f'<Relationship Id="rId{number}" Type="{LINKS}/{kind}" Target={quoteattr(target)}/>'
                      for number, (kind, target) in enumerate(targets)) + "</Relationships>")


def parts(sheets: dict[str, str], strings: str = "", formats: tuple[int | str, ...] = (),
          settings: str = "") -> dict[str, str]:
    """Style 1 has the first of `formats`, each of which is a built-in id or a code."""
    codes = "".join(f'<numFmt numFmtId="{164 + index}" formatCode={quoteattr(code)}/>'
                    for index, code in enumerate(formats) if isinstance(code, str))
    styles = "".join(f'<xf numFmtId="{164 + index if isinstance(code, str) else code}"/>'
                     for index, code in enumerate(formats))
    names = "".join(f'<sheet name={quoteattr(name)} sheetId="{index + 1}" r:id="rId{index}"/>'
                    for index, name in enumerate(sheets))
    return {
        "_rels/.rels": links(("officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{LINKS}">{settings}<sheets>{names}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": links(*(("worksheet", f"sheets/{index}.xml") for index in range(len(sheets))),
                                            ("styles", "styles.xml"), ("sharedStrings", "/xl/sharedStrings.xml")),
        "xl/styles.xml": f'<styleSheet xmlns="{MAIN}"><numFmts>{codes}</numFmts><cellStyleXfs><xf numFmtId="14"/>'
                         f'</cellStyleXfs><cellXfs><xf/>{styles}</cellXfs><dxfs><dxf><numFmt numFmtId="164" '
                         'formatCode="0"/></dxf></dxfs></styleSheet>',
        "xl/sharedStrings.xml": f'<sst xmlns="{MAIN}">{strings}</sst>',
        **{f"xl/sheets/{index}.xml": xml for index, xml in enumerate(sheets.values())}}


def zipped(files: dict[str, str], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", method) as package:
        for name, text in files.items():
            package.writestr(name, text)
    return output.getvalue()


def workbook(*rows: list[object], strings: str = "", formats: tuple[int | str, ...] = (), settings: str = "") -> bytes:
    return zipped(parts({"Sheet1": sheet(*rows)}, strings, formats, settings))
