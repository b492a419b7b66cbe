"""What a tool may import."""

STANDARD_LIBRARY = frozenset(
    """
    __future__ abc argparse array ast asyncio base64 binascii bisect bz2 calendar cmath codecs collections
    colorsys concurrent configparser contextlib contextvars copy csv dataclasses datetime decimal difflib
    email encodings enum errno filecmp fnmatch fractions functools gettext glob graphlib gzip hashlib heapq
    hmac html http inspect io ipaddress itertools json keyword locale logging lzma math mimetypes numbers
    operator os pathlib platform plistlib posixpath pprint queue quopri random re reprlib secrets shlex
    shutil smtplib sqlite3 ssl stat statistics string struct sys tarfile tempfile textwrap threading time
    token tokenize tomllib traceback types typing unicodedata urllib uuid warnings wave weakref xml zipfile
    zlib zoneinfo
    """.split()  # noqa: SIM905 - one name a line would run to three screens
)

# The sandbox has these already. For a stand-in, the names are all that it offers.
SUPPLIED = frozenset({"pydantic", "pydantic_core", "typing_extensions", "annotated_types"})
STAND_INS = {
    "toolkiln": ("ToolContext", "QueryError", "File"),
    "langchain_core.tools": ("tool", "ToolException"),
    "langchain.tools": ("tool", "ToolException"),
}

# Module name, and the distribution that provides it.
PACKAGES = {
    "babel": "babel",
    "boto3": "boto3",
    "botocore": "botocore",
    "bs4": "beautifulsoup4",
    "certifi": "certifi",
    "cryptography": "cryptography",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "email_validator": "email-validator",
    "holidays": "holidays",
    "httpx": "httpx",
    "humanize": "humanize",
    "jsonschema": "jsonschema",
    "jwt": "pyjwt",
    "lxml": "lxml",
    "markdown": "markdown",
    "matplotlib": "matplotlib",
    "numpy": "numpy",
    "openpyxl": "openpyxl",
    "packaging": "packaging",
    "pandas": "pandas",
    "pdfplumber": "pdfplumber",
    "phonenumbers": "phonenumbers",
    "PIL": "pillow",
    "pptx": "python-pptx",
    "pyarrow": "pyarrow",
    "pypdf": "pypdf",
    "pytz": "pytz",
    "rapidfuzz": "rapidfuzz",
    "requests": "requests",
    "scipy": "scipy",
    "tabulate": "tabulate",
    "tenacity": "tenacity",
    "tzdata": "tzdata",
    "unidecode": "unidecode",
    "urllib3": "urllib3",
    "xlrd": "xlrd",
    "xmltodict": "xmltodict",
    "yaml": "pyyaml",
}
# With what those bring along, which a tool may pin.
KNOWN = frozenset(PACKAGES.values()) | frozenset(
    """
    anyio attrs cffi charset-normalizer contourpy cycler dnspython et-xmlfile fonttools h11 h2 hpack httpcore hyperframe
    idna jmespath jsonschema-specifications kiwisolver pdfminer-six pycparser pyparsing pypdfium2 referencing rpds-py
    s3transfer six sniffio soupsieve typing-extensions xlsxwriter
    """.split()  # noqa: SIM905 - as above
)

# Names that load another package behind the scenes.
IMPLIED = {"EmailStr": ["email-validator"], "read_excel": ["openpyxl", "xlrd"], "read_parquet": ["pyarrow"]}
# Any other extra of a listed package could bring any package, and so is a grant.
EXTRAS = {"pyjwt": {"crypto"}, "httpx": {"http2"}}
PUBLIC_KEY_ALGORITHMS = frozenset({"EdDSA", *(f"{kind}S{bits}" for kind in "REP" for bits in (256, 384, 512))})
