# /// script
# [tool.toolkiln]
# hosts = ["127.9.48.84:19484"]
# credentials = ["CRM_TOKEN"]
# read_posts = ["127.9.48.84:19484/search"]
# ///
import json
import os
from urllib.request import Request, urlopen

def customer(id: int):
    """Do what the test needs.

    Args:
        id: Something that the test supplies.

    Returns:
        A value.
    """
    headers = {"Authorization": "Bearer " + os.environ["CRM_TOKEN"]}
    return json.load(urlopen(Request(f"http://127.9.48.84:19484/customers?id={id}", headers=headers)))
