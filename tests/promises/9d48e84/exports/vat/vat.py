# /// script
# [tool.toolkiln]
# title = "VAT"
# category = "tax"
# timeout = 5
# memory_mb = 300
# ///

def vat(net: float, country: str = 'DE'):
    """Do what the test needs.

    Args:
        net: Something that the test supplies.
        country: Something that the test supplies.

    Returns:
        A value.
    """
    if net < 0:
        raise ValueError("negative amount")
    return {"country": country, "vat": round(net * {"DE": 0.19, "FR": 0.2}[country], 2)}
