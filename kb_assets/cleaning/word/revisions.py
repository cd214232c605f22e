"""A Word part as its reader sees it, in the elements that mammoth knows."""

from lxml import etree

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.office import conventions
from kb_assets.cleaning.office.equations import equation
from kb_assets.cleaning.office.runs import CONTENTS, DELETED, HIDDEN, Look
from kb_assets.cleaning.office.xml import Element, M, W, attribute, choose_alternatives, swap
from kb_assets.cleaning.symbols import as_drawn
from kb_assets.cleaning.word.styles import Styles

_UNSEEN = ("moveFrom", "bookmarkStart", "bookmarkEnd", "commentReference", "rt", "rubyPr")
_WRAPPERS = ("fldSimple", "dir", "bdo", "ruby", "rubyBase", "customXml", "smartTag", "ins", "moveTo")
_SPACES = {f"{W}tab": "\t", f"{W}br": "\n"}


def as_shown(root: Element, styles: Styles, account: Account) -> Element:
    """Accept tracked changes, remove hidden text, and put text boxes after the paragraph that they hang on."""
    choose_alternatives(root)
    for deletion in root.iterfind(f".//{W}del[{W}r]"):
        account.drop(DELETED, "".join(text.text or "" for text in deletion.iter(f"{W}delText")))
    # An empty `del` marks a deleted paragraph end or row, which mammoth deals with.
    for element in [*root.iterfind(f".//{W}del[{W}r]"), *root.iter(*(W + name for name in _UNSEEN))]:
        swap(element)
    for run in list(root.iter(f"{W}r")):
        if styles.is_invisible(run):
            account.drop(HIDDEN, text_of(run))
            for text in run.iterchildren(f"{W}t"):
                text.text = " "  # It still keeps its neighbours apart.
        _apply_look(run, styles.look(run), account)
    _draw_fields(root)
    account.add_visible(_visible_text(root))
    for control in list(root.iter(f"{W}sdt")):
        is_contents = attribute(control, f"{W}sdtPr/*/{W}docPartGallery", f"{W}val") == "Table of Contents"
        is_prompt = attribute(control, f"{W}sdtContent//{W}rStyle", f"{W}val") == "PlaceholderText"
        if is_contents or (is_prompt and is_on(control, f"{W}sdtPr/{W}showingPlcHdr")):
            account.drop(CONTENTS if is_contents else "prompt in an empty field", _visible_text(control))
            for text in control.findall(f".//{W}t"):
                swap(text)
        swap(control, *control.findall(f"{W}sdtContent/*"))
    for formula in list(root.iter(f"{M}oMath")):
        parent = formula.getparent()
        swap(
            formula,
            text_run(equation(formula) + " " * (parent is not None and parent.tag == f"{M}oMathPara")),
        )
    for display in list(root.iter(f"{M}oMathPara")):
        swap(display, *display.findall(f"{W}r"))
    for field in root.iter(f"{W}fldSimple"):
        if conventions.link_of_field(field.get(f"{W}instr", "")):
            _spell_out(field)
    etree.strip_tags(root, *(W + name for name in _WRAPPERS))
    for element in root.iter(f"{W}cr", f"{W}br", f"{W}ptab", f"{W}noBreakHyphen"):
        element.attrib.clear()  # mammoth would join the words around a page break.
        if element.tag == f"{W}noBreakHyphen":
            element.tag, element.text = f"{W}t", "-"
        else:
            element.tag = f"{W}tab" if element.tag == f"{W}ptab" else f"{W}br"
    for box in reversed(list(root.iter(f"{W}txbxContent"))):
        if (anchor := next(box.iterancestors(f"{W}p"), None)) is not None:
            for block in reversed(box):
                anchor.addnext(block)
    for form in root.iter(f"{W}ffData"):
        if (holder := next(form.iterancestors(f"{W}r"), None)) is not None:
            holder.addprevious(text_run(_answer(form)))
    for instruction in list(root.iter(f"{W}instrText")):
        if "FORMCHECKBOX" in (instruction.text or ""):
            swap(instruction)  # Or mammoth would add a second box.
    return root


def _draw_fields(root: Element) -> None:
    """Write out what each field without a stored result draws, such as a symbol or a fraction."""
    for field in root.iter(f"{W}fldSimple"):
        if field.find(f".//{W}t") is None and (text := conventions.text_of_field(field.get(f"{W}instr", ""))):
            field.append(text_run(text))
    instructions: list[str] = []  # Of the fields that are open. One that has a result is emptied.
    for part in list(root.iter(f"{W}fldChar", f"{W}instrText")):
        kind = part.get(f"{W}fldCharType")
        if kind == "begin":
            instructions.append("")
        elif not instructions:
            continue
        elif kind == "end":
            run = part.getparent()
            if (text := conventions.text_of_field(instructions.pop())) and run is not None:
                run.addnext(text_run(text))
        elif kind is None:
            instructions[-1] += part.text or ""
        elif _has_result(part):
            instructions[-1] = ""


def _has_result(separator: Element) -> bool:
    run = separator.getparent()
    following = None if run is None else run.getnext()
    return following is not None and following.find(f"{W}fldChar") is None


def _apply_look(run: Element, look: Look, account: Account) -> None:
    """Write into a run what its font and its styles make of it. mammoth sees neither."""
    if look.hidden:
        account.drop(HIDDEN, text_of(run))
        swap(run)
        return
    for part in run.iterchildren(f"{W}t", f"{W}sym"):
        if part.tag == f"{W}sym":
            code = int(part.get(f"{W}char", "20"), 16)
            part.tag, part.text = f"{W}t", as_drawn(chr(code), part.get(f"{W}font"))
        else:
            part.text = as_drawn(part.text or "", look.font)
    if look.struck:
        child(child(run, "rPr"), "strike").attrib.clear()
    if look.position and run.find(f"{W}t") is not None:
        child(child(run, "rPr"), "vertAlign").set(
            f"{W}val", "superscript" if look.position > 0 else "subscript"
        )


def _visible_text(root: Element) -> str:
    parts = root.iter(f"{W}p", f"{W}t", f"{W}tab", f"{W}br", f"{W}cr", f"{W}noBreakHyphen", f"{W}ptab")
    return "".join(
        (part.text or "") if part.tag == f"{W}t" else "\n" if part.tag == f"{W}p" else " " for part in parts
    )


def _spell_out(field: Element) -> None:
    """Rewrite a simple field in the long form, which is the one whose links mammoth reads."""
    begin, instruction, separate, end = (etree.Element(f"{W}r") for _ in range(4))
    child(instruction, "instrText").text = field.get(f"{W}instr")
    for run, kind in ((begin, "begin"), (separate, "separate"), (end, "end")):
        child(run, "fldChar").set(f"{W}fldCharType", kind)
    field[:] = [begin, instruction, separate, *field, end]


def _answer(form: Element) -> str:
    """What a form's check box or drop-down list shows. Neither is stored as text."""
    if form.find(f"{W}checkBox") is not None:
        state = "checked" if form.find(f"*/{W}checked") is not None else "default"
        return "☒" if is_on(form, f"*/{W}{state}") else "☐"
    entries = [entry.get(f"{W}val", "") for entry in form.iterfind(f"{W}ddList/{W}listEntry")]
    chosen = attribute(form, f"{W}ddList/{W}result", f"{W}val") or attribute(
        form, f"{W}ddList/{W}default", f"{W}val"
    )
    return dict(enumerate(entries)).get(int(chosen or 0), "")


def child(parent: Element, name: str) -> Element:
    """Return the child of this name, which is added if there is none."""
    found = parent.find(W + name)
    return etree.SubElement(parent, W + name) if found is None else found


def is_on(element: Element, path: str) -> bool:
    found = element.find(path)
    return found is not None and found.get(f"{W}val") not in ("0", "false", "off")


def text_run(text: str) -> Element:
    run = etree.Element(f"{W}r")
    etree.SubElement(run, f"{W}t").text = text
    return run


def text_of(element: Element) -> str:
    return "".join(text_of_part(part) for run in element.iter(f"{W}r") for part in run)


def text_of_part(part: Element) -> str:
    """Return the text of one child of a run."""
    return part.text or "" if part.tag == f"{W}t" else _SPACES.get(part.tag, "")
