# /// script
# [tool.toolkiln]
# hosts = ["127.9.48.84:19484"]
# ///
import json
import os
from urllib.request import Request, urlopen

def pay(ref: str):
    """Do what the test needs.

    Args:
        ref: Something that the test supplies.

    Returns:
        A value.
    """
    return json.load(urlopen(Request("http://127.9.48.84:19484/payments", json.dumps({"ref": ref}).encode())))["accepted"]
