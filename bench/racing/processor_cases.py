"""How each type of processor is set up to be timed.

Every flowfile that reaches a processor has the attributes `id`, which no other has, and `amount`, from 0 to 999.
The parameter `count` is the number of records, `port` is a port on loopback, and `topic` is a broker's topic or queue.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from private_server import PASSWORD, USER

from . import pgp_keys, stream_peers
from .engines import Json
from .http_peers import accepting_server, post_all


class Input(Enum):
    LOG = auto()  # a line of the access log; the large flowfile is the whole log
    RECORDS = auto()  # a JSON object; the large flowfile is all of them as JSON lines
    JSON = auto()  # a JSON object; the large flowfile is one object that holds them all
    XML = auto()  # an XML document; the large flowfile is one document that holds them all
    EXCEL = auto()  # a workbook of one row; the large flowfile is one workbook with a row for each record
    FILES = auto()  # the processor is a source that reads the input directory
    LISTING = auto()  # an empty flowfile that names a file in the input directory
    NOTHING = auto()  # the processor is a source that needs no input
    POSTS = auto()  # the processor is a source that a client sends lines of the access log to
    MESSAGES = auto()  # the processor is a source that takes lines of the access log from a broker
    SYSLOG = auto()  # a syslog message
    SYSLOG_POSTS = auto()  # the processor is a source that a client sends those to


class Stored(Enum):
    NO_ROWS = auto()  # the table `orders`
    ROWS = auto()  # that table, with a row for each record
    TABLES = auto()  # a table for each flowfile


@dataclass(frozen=True)
class Case:
    properties: Json = field(default_factory=dict)
    counted: tuple[str, ...] = ("success",)  # together, these relationships must take `each` for every flowfile
    input: Input = Input.LOG
    each: int = 1
    large: Json = field(default_factory=dict)  # properties that differ for the large flowfile
    others: tuple[str, ...] = ()  # relationships to terminate that the type has only with these properties
    before: str | None = None  # the type that prepares its flowfiles, as a key of PREPARING
    share: float = 1  # of the flowfiles, where each costs a file, a request or a process
    cuts_large: bool = False  # a large file becomes one flowfile or more
    only_attributes: bool = False  # reads or sets attributes, and touches neither content nor the disk
    stored: Stored | None = None  # what the SQLite database has beforehand, if the processor uses one
    write_files: Callable[[Path], None] | None = None  # puts the files that it names into the directory `out`
    peer: stream_peers.Peer = stream_peers.unused_port  # what is at `port`
    send: Callable[[int, Sequence[bytes], float], None] = post_all  # the client of a listener
    has_large: bool = True  # whether one flowfile can be as large as all the input
    needs_jvm: bool = False  # it is left out where the JVM worker was not built
    note: str = ""


SERVICES: Json = {
    "reader": {"type": "JsonTreeReader"},
    "writer": {"type": "JsonRecordSetWriter"},
    "avro": {"type": "AvroRecordSetWriter"},
    "csv": {"type": "CSVRecordSetWriter"},
    "countries": {"type": "SimpleKeyValueLookupService", "properties": {"Oslo": "NO", "Lima": "PE", "Pune": "IN"}},
    "public_keys": {"type": "StandardPGPPublicKeyService", "properties": {"Keyring File": "#{out}/keys.gpg"}},
    "private_keys": {"type": "StandardPGPPrivateKeyService", "properties": {"Keyring File": "#{out}/keys.gpg"}},
    "requests": {"type": "StandardHttpContextMap"},
    "db": {"type": "DBCPConnectionPool", "properties": {"Database Connection URL": "jdbc:sqlite:#{out}/orders.db"}},
    "kafka": {"type": "Kafka3ConnectionService", "properties": {"Bootstrap Servers": "127.0.0.1:#{port}"}},
}

_CACHE_ENTRY = {"Cache Entry Identifier": "${id}", "Max cache entry size": "100 MB"}
_TERMS = str(Path(__file__).resolve().with_name("terms.txt"))
_ENCRYPT = {"Public Key Service": "public_keys", "Public Key Search": pgp_keys.USER}
_SIGN = {"Private Key Service": "private_keys", "Private Key ID": pgp_keys.USER}
_SIGNAL = {"Release Signal Identifier": "${id}"}

# Steps that run both with and without the timed processor, and the relationships that lead on to it.
PREPARING: dict[str, tuple[Json, str]] = {
    "PutDistributedMapCache": ({"properties": _CACHE_ENTRY}, "success"),
    "ForkEnrichment": ({}, "original,enrichment"),
    "EncryptContentPGP": ({"properties": _ENCRYPT}, "success"),
    "SignContentPGP": ({"properties": _SIGN}, "success"),
    "Notify": ({"properties": _SIGNAL}, "success"),
    "ConvertRecord": ({"properties": {"Record Reader": "reader", "Record Writer": "avro"}}, "success"),
    "MergeContent": ({"properties": {"Merge Format": "FlowFile Stream, v3", "Maximum Number of Entries": 1},
                      "terminate": ["original"]}, "merged"),
    "UpdateRecord": ({"properties": {"Record Reader": "reader", "Record Writer": "writer",
                                     "Replacement Value Strategy": "record-path-value",
                                     "/items": "arrayOf(/customer, /customer)"}}, "success"),
}

_RECORDS = {"Record Reader": "reader", "Record Writer": "writer"}
_SHIFT = {"Jolt Transform": "jolt-transform-shift",
          "Jolt Specification": '{"id": "order", "customer": {"name": "who", "city": "where"}, "amount": "total"}'}
_JSON_SCHEMA = """{"type": "object", "required": ["id", "customer"], "properties": {"amount": {"minimum": 0},
  "customer": {"type": "object", "properties": {"name": {"type": "string", "minLength": 1}}}}}"""
_STYLESHEET = """<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/"><cities><xsl:apply-templates/></cities></xsl:template>
  <xsl:template match="order"><city order="{@id}"><xsl:value-of select="customer/city"/></city></xsl:template>
</xsl:stylesheet>"""
_ORIGINAL = ("original",)
_FILES, _REQUESTS, _PROCESSES = 0.02, 0.01, 0.002
_ANSWERED = Case({"Listening Port": "#{port}", "HTTP Context Map": "requests"}, input=Input.POSTS, share=_REQUESTS,
                 note="HandleHttpRequest and HandleHttpResponse together")
_POOL = {"Database Connection Pooling Service": "db"}
_TABLE = _POOL | {"Table Name": "orders"}
_QUERIES, _TABLES = 0.1, 0.002
_KAFKA = {"Kafka Connection Service": "kafka"}
_MQTT = {"Broker URI": "tcp://127.0.0.1:#{port}", "MQTT Specification Version": "v5.0", "Username": USER,
         "Password": PASSWORD, "Client ID": "#{topic}"}
_AMQP = {"Host Name": "127.0.0.1", "Port": "#{port}", "User Name": USER, "Password": PASSWORD}
_RECEIVER = {"Hostname": "127.0.0.1", "Port": "#{port}"}
_GROOVY = {"Script Engine": "Groovy"}
_MARK = "def file = session.get()\nif (file) session.transfer(session.putAttribute(file, 'seen', 'yes'), REL_SUCCESS)"
_MARKER = f"""class Mark extends AbstractProcessor {{
  static final REL_SUCCESS = new Relationship.Builder().name('success').build()
  Set getRelationships() {{ [REL_SUCCESS] }}
  void onTrigger(ProcessContext context, ProcessSession session) {{ {_MARK} }}
}}
processor = new Mark()"""
_JVM = "with the JVM's start"


def _query(more: Json) -> Case:
    return Case(_POOL | {"SQL Query": "SELECT * FROM orders WHERE id = ${amount}"} | more, share=_QUERIES,
                large={"SQL Query": "SELECT * FROM orders"}, stored=Stored.ROWS)


def _table_source(size: str, more: Json) -> Case:
    return Case(_TABLE | {"Maximum-value Columns": "id", size: 1} | more, input=Input.NOTHING, large={size: 0},
                stored=Stored.ROWS)


def _with_keys(properties: Json, before: str | None = None) -> Case:
    return Case(properties, before=before, share=0.002, write_files=pgp_keys.write_keys, note="with Curve25519 keys")


def _on_session(properties: Json) -> Case:
    return Case(properties, needs_jvm=True, note=_JVM)


def _on_records(script: str, counted: tuple[str, ...] = _ORIGINAL) -> Case:
    return Case(_RECORDS | {"Script Language": "Groovy", "Script Body": script}, counted, Input.RECORDS, needs_jvm=True,
                note=_JVM)


CASES = {
    "AttributeRollingWindow": Case({"Value to track": "${amount}", "Time window": "1 sec"}),
    "AttributesToCSV": Case({"Attribute List": "id,amount,filename", "Include Core Attributes": False},
                            only_attributes=True),
    "AttributesToJSON": Case({"Attributes List": "id,amount,filename"}, only_attributes=True),
    "AwaitDescendants": Case(),
    "CalculateRecordStats": Case({"Record Reader": "reader", "city": "/customer/city"}, input=Input.RECORDS),
    "CompressContent": Case({"Compression Format": "gzip"}),
    "ConsumeAMQP": Case(_AMQP | {"Queue": "#{topic}"}, input=Input.MESSAGES, peer=stream_peers.amqp, has_large=False),
    "ConsumeKafka": Case(_KAFKA | {"Group ID": "#{topic}", "Topics": "#{topic}", "Auto Offset Reset": "earliest"},
                         input=Input.MESSAGES, peer=stream_peers.kafka, has_large=False),
    "ConsumeMQTT": Case(_MQTT | {"Topic Filter": "#{topic}"}, ("Message",), Input.MESSAGES, peer=stream_peers.mqtt,
                        has_large=False, note="with half a second of waiting for more"),
    "ControlRate": Case({"Rate Control Criteria": "flowfile count", "Maximum Rate": 1_000_000_000,
                         "Time Duration": "1 sec"}, only_attributes=True),
    "ConvertCharacterSet": Case({"Input Character Set": "UTF-8", "Output Character Set": "ISO-8859-1"},
                                input=Input.RECORDS),
    "ConvertJSONToSQL": Case({"JDBC Connection Pool": "db", "Table Name": "orders", "Statement Type": "INSERT"},
                             _ORIGINAL, Input.JSON, stored=Stored.NO_ROWS),
    "ConvertRecord": Case(_RECORDS | {"Record Writer": "csv"}, input=Input.RECORDS),
    "CountText": Case({"Count Words": True}),
    "CryptographicHashContent": Case(),
    "DebugFlow": Case(),
    "DeduplicateRecord": Case(_RECORDS | {"id": "/id"}, _ORIGINAL, Input.RECORDS),
    "DecryptContentPGP": _with_keys({"Private Key Service": "private_keys"}, "EncryptContentPGP"),
    "DetectDuplicate": Case({"Cache Entry Identifier": "${id}"}, ("non-duplicate",)),
    "DistributeLoad": Case({"Number of Relationships": 3}, ("1", "2", "3"), only_attributes=True),
    "DuplicateFlowFile": Case({"Number of Copies": 1}, each=2),
    "EncodeContent": Case(),
    "EnforceOrder": Case({"Order Attribute": "fragment.index", "Initial Order": 1}, has_large=False),
    "EncryptContentPGP": _with_keys(_ENCRYPT),
    "EvaluateJsonPath": Case({"Destination": "flowfile-attribute", "paid": "$.paid", "city": "$.customer.city"},
                             ("matched",), Input.JSON),
    "EvaluateXPath": Case({"Destination": "flowfile-attribute", "order": "/order/@id", "city": "/order/customer/city"},
                          ("matched",), Input.XML),
    "ExecuteGroovyScript": _on_session({"Script Body": _MARK}),
    "ExecuteProcess": Case({"Command": "echo", "Command Arguments": "hello"}, input=Input.NOTHING, share=_PROCESSES,
                           large={"Command": "cat", "Command Arguments": "sample.txt", "Working Directory": "#{in}"},
                           note="a processor for each flowfile"),
    "ExecutePython": Case(_RECORDS | {"Script Body": "def transform(order):\n  return order | {'seen': True}"},
                          input=Input.RECORDS),
    "ExecuteSQL": _query({}),
    "ExecuteSQLRecord": _query({"Record Writer": "writer"}),
    "ExecuteScript": _on_session(_GROOVY | {"Script Body": _MARK}),
    "ExecuteStreamCommand": Case({"Command Path": "cat"}, ("output stream",), others=("nonzero status",),
                                 share=_PROCESSES),
    "ExtractAvroMetadata": Case({"Metadata Keys": "avro.codec", "Count Items": True}, input=Input.RECORDS,
                                before="ConvertRecord"),
    "ExtractGrok": Case({"Grok Expression": "%{COMMONAPACHELOG}", "Named captures only": True}, ("matched",)),
    "ExtractRecordSchema": Case({"Record Reader": "reader"}, input=Input.RECORDS),
    "ExtractText": Case({"f": r'^(\S+) \S+ (\S+) \[([^\]]+)\] "(\S+) (\S+) [^"]*" (\d+) (\d+)',
                         "Include Capture Group 0": False}, ("matched",)),
    "FetchDistributedMapCache": Case({"Cache Entry Identifier": "${id}"}, before="PutDistributedMapCache"),
    "FetchFile": Case(input=Input.LISTING, share=_FILES),
    "FilterAttribute": Case({"Filtered Attributes": "id,filename"}, only_attributes=True),
    "FlattenJson": Case(input=Input.JSON),
    "ForkEnrichment": Case({}, _ORIGINAL, only_attributes=True),
    "ForkRecord": Case(_RECORDS | {"items": "/items"}, _ORIGINAL, Input.RECORDS, before="UpdateRecord"),
    "Funnel": Case(only_attributes=True),
    "GenerateFlowFile": Case({"Batch Size": "#{count}", "File Size": "150 B", "Unique FlowFiles": True},
                             input=Input.NOTHING, large={"Batch Size": 1, "File Size": "#{bytes} B"}),
    "GenerateRecord": Case({"Record Writer": "writer", "Number of Records": 1, "name": "Name.fullName",
                            "address": "Address.fullAddress", "born": "DateAndTime.birthday"}, input=Input.NOTHING,
                           large={"Number of Records": "#{count}"}, share=_PROCESSES),
    "GenerateTableFetch": _table_source("Partition Size", {}),
    "GetFile": Case({"Input Directory": "#{in}"}, input=Input.FILES, share=_FILES),
    "HandleHttpRequest": _ANSWERED,
    "HandleHttpResponse": _ANSWERED,
    "IdentifyMimeType": Case({"Use Filename In Detection": False}, input=Input.JSON),
    "InvokeHTTP": Case({"HTTP Method": "POST", "HTTP URL": "http://127.0.0.1:#{port}/${id}"}, ("Response",),
                       share=_REQUESTS, peer=accepting_server),
    "InvokeScriptedProcessor": _on_session(_GROOVY | {"Script Body": _MARKER}),
    "JoinEnrichment": Case({"Original Record Reader": "reader", "Enrichment Record Reader": "reader",
                            "Record Writer": "writer"}, ("joined",), Input.RECORDS, before="ForkEnrichment"),
    "JoltTransformJSON": Case(_SHIFT, input=Input.JSON),
    "JoltTransformRecord": Case(_RECORDS | _SHIFT, input=Input.RECORDS),
    "ListDatabaseTables": Case(_POOL, input=Input.NOTHING, share=_TABLES, stored=Stored.TABLES),
    "ListFile": Case({"Input Directory": "#{in}"}, input=Input.FILES, share=_FILES),
    "ListenHTTP": Case({"Listening Port": "#{port}"}, input=Input.POSTS, share=_REQUESTS),
    "ListenSyslog": Case({"Protocol": "TCP", "Port": "#{port}"}, input=Input.SYSLOG_POSTS, send=stream_peers.send_lines,
                         has_large=False),
    "ListenTCP": Case({"Port": "#{port}"}, input=Input.POSTS, send=stream_peers.send_lines, has_large=False),
    "ListenUDP": Case({"Port": "#{port}"}, input=Input.POSTS, send=stream_peers.send_datagrams, has_large=False,
                      note="the client sets the pace"),
    "LogAttribute": Case(),
    "LogMessage": Case({"Log message": "${id} is for ${amount}"}),
    "LookupAttribute": Case({"Lookup Service": "countries", "country": "${id}"}, ("matched",)),
    "LookupRecord": Case(_RECORDS | {"Lookup Service": "countries", "key": "/customer/city",
                                     "Result RecordPath": "/country"}, input=Input.RECORDS),
    "MergeContent": Case({"Minimum Number of Entries": 1000, "Delimiter Strategy": "Text", "Demarcator": "\n"},
                         _ORIGINAL),
    "MergeRecord": Case(_RECORDS | {"Minimum Number of Records": 1000}, _ORIGINAL, Input.RECORDS),
    "ModifyBytes": Case({"Start Offset": "10 B", "End Offset": "10 B"}),
    "MonitorActivity": Case(only_attributes=True),
    "Notify": Case(_SIGNAL),
    "PackageFlowFile": Case({"Maximum Batch Size": 100}, _ORIGINAL),
    "ParseSyslog": Case(input=Input.SYSLOG, has_large=False),
    "ParseSyslog5424": Case(input=Input.SYSLOG, has_large=False),
    "PartitionRecord": Case(_RECORDS | {"city": "/customer/city"}, _ORIGINAL, Input.RECORDS),
    "PublishAMQP": Case(_AMQP | {"Routing Key": "#{topic}"}, peer=stream_peers.amqp, has_large=False),
    "PublishKafka": Case(_KAFKA | {"Topic Name": "#{topic}"}, peer=stream_peers.kafka,
                         large={"Message Demarcator": "\n"}),
    "PublishMQTT": Case(_MQTT | {"Topic": "#{topic}"}, peer=stream_peers.mqtt, large={"Message Demarcator": "\n"}),
    "PutDatabaseRecord": Case(_TABLE | {"Record Reader": "reader", "Statement Type": "INSERT"}, input=Input.RECORDS,
                              stored=Stored.NO_ROWS),
    "PutDistributedMapCache": Case(_CACHE_ENTRY),
    "PutFile": Case({"Directory": "#{out}"}, share=_FILES),
    "PutSQL": Case({"JDBC Connection Pool": "db", "Support Fragmented Transactions": False,
                    "SQL Statement": "INSERT INTO orders (note) VALUES ('${id}')"}, stored=Stored.NO_ROWS),
    "PutSyslog": Case(_RECEIVER | {"Protocol": "TCP", "Message Priority": 14, "Message Body": "${id}"},
                      peer=stream_peers.tcp_receiver, has_large=False),
    "PutTCP": Case(_RECEIVER | {"Outgoing Message Delimiter": "\\n"}, peer=stream_peers.tcp_receiver),
    "PutUDP": Case(_RECEIVER, peer=stream_peers.udp_receiver, has_large=False),
    "QueryDatabaseTable": _table_source("Max Rows Per Flow File", {}),
    "QueryDatabaseTableRecord": _table_source("Max Rows Per Flow File", {"Record Writer": "writer"}),
    "QueryRecord": Case(_RECORDS | {"large": "SELECT id, amount FROM FLOWFILE WHERE amount > 5000"}, ("large",),
                        Input.RECORDS),
    "RemoveRecordField": Case(_RECORDS | {"city": "/customer/city"}, input=Input.RECORDS),
    "RenameRecordField": Case(_RECORDS | {"/customer/city": "town"}, input=Input.RECORDS),
    "ReplaceText": Case({"Search Value": r"(\d+)/(\w+)/(\d{4})", "Replacement Value": "$3-$2-$1"}),
    "ReplaceTextWithMapping": Case({"Mapping File": _TERMS, "Regular Expression": "[A-Z]{3,}"}),
    "RetryFlowFile": Case({"Penalize Retries": False}, ("retry",), only_attributes=True),
    "RouteOnAttribute": Case({"large": "${amount:ge(500)}"}, ("large", "unmatched"), only_attributes=True),
    "RouteOnContent": Case({"Match Requirement": "content must contain match", "failed": r'" [45]\d\d '},
                           ("failed", "unmatched")),
    "RouteText": Case({"Matching Strategy": "Contains", "posts": "POST"}, _ORIGINAL, others=("posts",)),
    "SampleRecord": Case(_RECORDS | {"Reservoir Size": 1000}, _ORIGINAL, Input.RECORDS),
    "ScanAttribute": Case({"Dictionary File": _TERMS, "Attribute Pattern": "id|amount"}, ("unmatched",)),
    "ScanContent": Case({"Dictionary File": _TERMS}, ("unmatched",)),
    "ScriptedFilterRecord": _on_records("record.getValue('amount') > 5000"),
    "ScriptedPartitionRecord": _on_records("record.getValue('paid')"),
    "ScriptedTransformRecord": _on_records("record.setValue('paid', true)\nrecord", ("success",)),
    "ScriptedValidateRecord": _on_records("record.getValue('amount') > 5000"),
    "SegmentContent": Case({"Segment Size": "100 B"}, _ORIGINAL, large={"Segment Size": "150 B"}),
    "SignContentPGP": _with_keys(_SIGN),
    "SplitContent": Case({"Byte Sequence Format": "Text", "Byte Sequence": " - "}, _ORIGINAL),
    "SplitExcel": Case({}, ("split",), Input.EXCEL, others=_ORIGINAL, share=_FILES),
    "SplitJson": Case({"JsonPath Expression": "$.customer.*"}, _ORIGINAL, Input.JSON,
                      large={"JsonPath Expression": "$.orders"}),
    "SplitRecord": Case(_RECORDS | {"Records Per Split": 1}, _ORIGINAL, Input.RECORDS),
    "SplitText": Case({"Line Split Count": 1}, _ORIGINAL),
    "SplitXml": Case({}, _ORIGINAL, Input.XML, large={"Split Depth": 2}),
    "TailFile": Case({"Tailing mode": "Multiple files", "Base directory": "#{in}", "File(s) to Tail": r".*\.txt"},
                     input=Input.FILES, share=_FILES, cuts_large=True),
    "TransformXml": Case({"XSLT file name": _STYLESHEET}, input=Input.XML, share=0.1),
    "UnpackContent": Case({"Packaging Format": "flowfile-stream-v3"}, before="MergeContent"),
    "UpdateAttribute": Case({"name": "${id:toUpper()}", "total": "${amount:plus(1)}"}, only_attributes=True),
    "UpdateCounter": Case({"Counter Name": "amount", "Delta": "${amount}"}, only_attributes=True),
    "UpdateDatabaseTable": Case(_TABLE | {"Record Reader": "reader"}, input=Input.RECORDS, share=_QUERIES,
                                stored=Stored.NO_ROWS),
    "UpdateRecord": Case(_RECORDS | {"/customer/city": "${field.value:toUpper()}"}, input=Input.RECORDS),
    "ValidateCsv": Case({"Header": False, "Delimiter character": "[", "Schema": "StrMinMax(7,99), NotNull()"},
                        ("valid",)),
    "ValidateJson": Case({"JSON Schema": _JSON_SCHEMA}, ("valid",), Input.RECORDS,
                         large={"Input Format": "JSON_LINES"}),
    "ValidateRecord": Case(_RECORDS, ("valid",), Input.RECORDS),
    "ValidateXml": Case({}, ("valid",), Input.XML, note="without a schema"),
    "VerifyContentPGP": _with_keys({"Public Key Service": "public_keys"}, "SignContentPGP"),
    "Wait": Case(_SIGNAL, before="Notify", note="its signal has come"),
}
