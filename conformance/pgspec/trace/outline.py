"""What a trace spec declares, as SANY tells it."""

from dataclasses import dataclass
from xml.etree import ElementTree

from pgspec.errors import NoVerdict
from pgspec.model import workspace
from pgspec.toolchain import process

_VARIABLE_KIND = "3"


@dataclass(frozen=True)
class Outline:
    """`definitions` maps each name and arity to "Module.tla:line". It needs the `modules`."""

    variables: list[str]
    definitions: dict[tuple[str, int], str]
    modules: list[str]


def of(module: str) -> Outline:
    """The outline of one of the project's modules."""
    with workspace.opened(module, [], []) as folder:
        java = workspace.java_command(folder, ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"])
        # Without -o, it would fetch an XML schema.
        said = process.output([*java, "tla2sany.xml.XMLExporter", "-o", module], cwd=folder)
    try:
        root = ElementTree.fromstring(said[said.find("<?xml") :])
    except ElementTree.ParseError as error:
        raise NoVerdict(f"SANY cannot read {module}:\n{process.tail(said)}") from error
    nodes = {entry.findtext("UID"): entry[1] for entry in root.iterfind("context/entry")}
    modules = {str(node.findtext("uniquename")): node for node in root.iter("ModuleNode")}
    variables, definitions = [], {}
    for reference in modules[module].iterfind("*[UID]"):
        node = nodes[reference.findtext("UID")]
        name = str(node.findtext("uniquename"))
        if node.tag == "OpDeclNode" and node.findtext("kind") == _VARIABLE_KIND:
            variables.append(name)
        elif node.tag == "UserDefinedOpKind":
            at = f"{node.findtext('location/filename')}.tla:{node.findtext('location/line/begin')}"
            definitions[name, int(str(node.findtext("arity")))] = at
    return Outline(sorted(variables), definitions, list(modules))
