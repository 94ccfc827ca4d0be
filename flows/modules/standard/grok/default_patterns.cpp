#include <sluice/flows/modules/standard/grok/default_patterns.hpp>

namespace sluice::standard_module {

// Which patterns each one is made of decides the names of the captures, so flows depend on that too.
const std::string_view default_grok_patterns = R"grok(
# Text
WORD \b\w+\b
NOTSPACE \S+
SPACE \s*
DATA .*?
GREEDYDATA .*
QUOTEDSTRING (?<!\\)(?:"[^"\\]*+(?:\\.[^"\\]*+)*+"|'[^'\\]*+(?:\\.[^'\\]*+)*+'|`[^`\\]*+(?:\\.[^`\\]*+)*+`)
QS %{QUOTEDSTRING}
USERNAME [\w.-]+
USER %{USERNAME}
JAVACLASS [A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)*

# Numbers
INT [-+]?\d+
POSINT \b[1-9]\d*\b
NONNEGINT \b\d+\b
BASE10NUM (?<![-+.\d])[-+]?+(?:\d++(?:\.\d++)?+|\.\d++)
NUMBER %{BASE10NUM}
_HEX [0-9A-Fa-f]
BASE16NUM (?<!%{_HEX})[-+]?(?:0x)?%{_HEX}+
BASE16FLOAT (?<![\w.])[-+]?(?:0x)?(?:%{_HEX}+(?:\.%{_HEX}*)?|\.%{_HEX}+)\b
UUID %{_HEX}{8}(?:-%{_HEX}{4}){3}-%{_HEX}{12}

# Addresses. IPV6 has the nine forms of RFC 3986, section 3.2.2.
COMMONMAC %{_HEX}{2}(?::%{_HEX}{2}){5}
WINDOWSMAC %{_HEX}{2}(?:-%{_HEX}{2}){5}
CISCOMAC %{_HEX}{4}(?:\.%{_HEX}{4}){2}
MAC %{CISCOMAC}|%{WINDOWSMAC}|%{COMMONMAC}
_OCTET 25[0-5]|2[0-4]\d|[01]?\d\d?
_IPV4 %{_OCTET}(?:\.%{_OCTET}){3}(?!\d)
IPV4 (?<!\d)%{_IPV4}
_H16 [0-9A-Fa-f]{1,4}
_LS32 %{_IPV4}|%{_H16}:%{_H16}
_V6A (?:%{_H16}:){6}%{_LS32}|::(?:%{_H16}:){5}%{_LS32}|%{_H16}?::(?:%{_H16}:){4}%{_LS32}
_V6B (?:%{_H16}(?::%{_H16})?)?::(?:%{_H16}:){3}%{_LS32}|(?:%{_H16}(?::%{_H16}){0,2})?::(?:%{_H16}:){2}%{_LS32}
_V6C (?:%{_H16}(?::%{_H16}){0,3})?::%{_H16}:%{_LS32}|(?:%{_H16}(?::%{_H16}){0,4})?::%{_LS32}
_V6D (?:%{_H16}(?::%{_H16}){0,5})?::%{_H16}|(?:%{_H16}(?::%{_H16}){0,6})?::
_V6START [0-9A-Fa-f:]{0,34}::|(?:%{_H16}:){6}
IPV6 (?=%{_HEX}{0,4}:)(?:%{_V6A}|%{_V6B}|%{_V6C}|%{_V6D})(?!%{_HEX})(?:%[\w.-]+)?
IP %{IPV6}|%{IPV4}
_LABEL [A-Za-z0-9][A-Za-z0-9-]{0,62}
HOSTNAME \b%{_LABEL}(?:\.%{_LABEL})*\.?
HOST %{HOSTNAME}
IPORHOST (?!%{_V6START})%{HOSTNAME}|%{IP}
HOSTPORT %{IPORHOST}:%{POSINT}
EMAILLOCALPART [\w!#$%&'*+/=?^`{|}~-]+(?:\.[\w!#$%&'*+/=?^`{|}~-]+)*
EMAILADDRESS %{EMAILLOCALPART}@%{HOSTNAME}

# Paths and URIs
UNIXPATH (?:/(?:[\p{L}\w!$%+,.:@~-]++|\\.)*+)+
WINPATH (?:[A-Za-z]++:|\\)(?:\\[^*?\\]*)+
PATH %{UNIXPATH}|%{WINPATH}
TTY /dev/(?:pts|tty[pq]?)\w*/?\d+
URIPROTO [A-Za-z][A-Za-z0-9+.-]*
URIHOST %{IPORHOST}(?::%{POSINT:port})?
URIPATH /[\w/!#$%&'()*+,.:;=@{}~-]*
URIPARAM \?[\w/?!#$%&'()*+,.:;<=>@\[\]{|}~-]*
URIPATHPARAM %{URIPATH}%{URIPARAM}?
URI %{URIPROTO}://(?:%{USER}(?::[^\s/@]*)?@)?%{URIHOST}?%{URIPATHPARAM}?

# Dates and times
_JANTOJUN Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?
_JULTODEC July?|Aug(?:ust)?|Sep(?:tember)?|Oct(?:ober)?|(?:Nov|Dec)(?:ember)?
MONTH \b(?:%{_JANTOJUN}|%{_JULTODEC})\b
MONTHNUM 1[0-2]|0?[1-9]
MONTHNUM2 1[0-2]|0[1-9]
MONTHDAY 3[01]|[12]\d|0?[1-9]
DAY (?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Mon|Tue|Wed|Thu|Fri|Sat|Sun
YEAR \d{4}|\d{2}
HOUR 2[0-3]|[01]?\d
MINUTE [0-5]\d
SECOND (?:60|[0-5]?\d)(?:[,.:]\d+)?
TIME %{HOUR}:%{MINUTE}:%{SECOND}(?!\d)
TZ UTC|GMT|[ACEMP][DS]T
ISO8601_TIMEZONE Z|[-+]%{HOUR}(?::?%{MINUTE})?
ISO8601_SECOND %{SECOND}
TIMESTAMP_ISO8601 %{YEAR}-%{MONTHNUM}-%{MONTHDAY}[ T]%{HOUR}:?%{MINUTE}(?::?%{SECOND})?%{ISO8601_TIMEZONE}?
DATE_US_MONTH_DAY_YEAR %{MONTHNUM}[-/]%{MONTHDAY}[-/]%{YEAR}
DATE_US_YEAR_MONTH_DAY %{YEAR}[-/]%{MONTHNUM}[-/]%{MONTHDAY}
DATE_US %{DATE_US_MONTH_DAY_YEAR}|%{DATE_US_YEAR_MONTH_DAY}
DATE_EU %{MONTHDAY}[-./]%{MONTHNUM}[-./]%{YEAR}
DATE %{DATE_US}|%{DATE_EU}
DATESTAMP %{DATE}[ -]%{TIME}
DATESTAMP_RFC822 %{DAY} %{MONTH} %{MONTHDAY} %{YEAR} %{TIME} %{TZ}
DATESTAMP_RFC2822 %{DAY}, %{MONTHDAY} %{MONTH} %{YEAR} %{TIME} %{ISO8601_TIMEZONE}
DATESTAMP_OTHER %{DAY} %{MONTH} %{MONTHDAY} %{TIME} %{TZ} %{YEAR}
DATESTAMP_EVENTLOG %{YEAR}%{MONTHNUM2}%{MONTHDAY}%{HOUR}%{MINUTE}%{SECOND}

# The levels of syslog, Log4j and java.util.logging
_QUIETLEVEL trace|debug|fine(?:st|r)?|config|info(?:rmation)?|notice
_LOUDLEVEL warn(?:ing)?|err(?:or)?|severe|crit(?:ical)?|alert|fatal|emerg(?:ency)?
LOGLEVEL (?i:%{_QUIETLEVEL}|%{_LOUDLEVEL})

# The lines of syslog files
SYSLOGTIMESTAMP %{MONTH} +%{MONTHDAY} %{TIME}
SYSLOGFACILITY <%{NONNEGINT:facility}\.%{NONNEGINT:priority}>
SYSLOGHOST %{IPORHOST}
PROG [^\s\[\]:]+
SYSLOGPROG %{PROG:program}(?:\[%{POSINT:pid}\])?
SYSLOGBASE %{SYSLOGTIMESTAMP:timestamp} (?:%{SYSLOGFACILITY} )?%{SYSLOGHOST:logsource} %{SYSLOGPROG}:

# The Common and Combined Log Formats of web servers
HTTPDATE %{MONTHDAY}/%{MONTH}/%{YEAR}:%{TIME} %{INT}
HTTPDUSER %{EMAILADDRESS}|%{USER}
_REQUESTLINE %{WORD:verb} %{NOTSPACE:request}(?: HTTP/%{NUMBER:httpversion})?|%{DATA:rawrequest}
_REQUESTER %{IPORHOST:clientip} %{USER:ident} (?<auth>%{USERNAME}(?:[+@][\w+.@-]+)?)
COMMONAPACHELOG %{_REQUESTER} \[%{HTTPDATE:timestamp}\] "%{_REQUESTLINE}" %{NUMBER:response} (?:%{NUMBER:bytes}|-)
COMBINEDAPACHELOG %{COMMONAPACHELOG} %{QS:referrer} %{QS:agent}
HTTPD_COMMONLOG %{COMMONAPACHELOG}
HTTPD_COMBINEDLOG %{COMBINEDAPACHELOG}
)grok";

}  // namespace sluice::standard_module
