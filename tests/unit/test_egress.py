"""The address rules, against a fake resolver. No connection is made."""

import pytest

from toolkiln_sandbox.hosts import HostGrant, normal_name
from toolkiln_sandbox.network.egress import Egress, may_be_internal
from toolkiln_sandbox.network.outlet import Outlet
from toolkiln_sandbox.policy import Policy
from toolkiln_sandbox.traffic import Blocked

PUBLIC = "93.184.216.34"
INTERNAL = ["127.0.0.1", "::1", "10.1.2.3", "192.168.0.9", "100.64.0.1", "fd12::1", "0.0.0.0", "::ffff:10.1.2.3", "64:ff9b::a01:203"]  # fmt: skip
LINK_LOCAL = ["169.254.7.7", "fe80::7", "::ffff:169.254.7.7"]


def check(addresses, hosts, internal=(), name="api.corp.example", port=443, **options):
    is_allowed = may_be_internal(name, port, Policy(hosts=hosts, internal_hosts=internal))
    return Egress(lambda _name: addresses, **options).addresses(name, port, may_be_internal=is_allowed)


@pytest.mark.parametrize("address", INTERNAL + LINK_LOCAL)
def test_a_wildcard_reaches_public_addresses_only(address):
    assert check([PUBLIC], ("*.corp.example",)) == [PUBLIC]
    with pytest.raises(Blocked, match="wildcard"):
        check([PUBLIC, address], ("*.corp.example",), ("*.corp.example",), allow_link_local=True)


@pytest.mark.parametrize("address", INTERNAL)
def test_an_exact_name_reaches_an_internal_address_only_if_approved_as_internal(address):
    hosts = ("api.corp.example",)
    assert Egress(lambda _name: [address]).is_internal(hosts[0])
    assert check([address], hosts, hosts) == [address]
    with pytest.raises(Blocked, match="approved as a public host"):
        check([address], hosts)


@pytest.mark.parametrize("address", LINK_LOCAL)
def test_link_local_needs_the_operators_setting(address):
    hosts = ("api.corp.example",)
    with pytest.raises(Blocked, match="TOOLKILN_ALLOW_LINK_LOCAL"):
        check([address], hosts, hosts)
    assert check([address], hosts, hosts, allow_link_local=True) == [address]


@pytest.mark.parametrize(
    ("name", "port"), [("corp.example", 443), ("evilcorp.example", 443), ("a.corp.example.evil", 443), ("a.corp.example", 22)]
)  # fmt: skip
def test_a_name_that_is_not_granted_is_not_even_looked_up(name, port):
    looked_up = []
    with pytest.raises(Blocked, match="not granted"):
        Outlet(Egress(looked_up.append), Policy(hosts=("*.corp.example",)), 0).dial(name, port, None)
    assert looked_up == []


@pytest.mark.parametrize(
    "text", ["*", "*.com", "https://a.example", "a.example/x", "a.example:0", "a:99999", "a.*.b", ""]
)
def test_a_grant_that_is_no_host_is_refused(text):
    with pytest.raises(ValueError, match=r".*"):
        HostGrant.parse(text)


def test_each_host_has_one_spelling():
    assert str(HostGrant.parse("API.Bücher.example.:8443")) == "api.xn--bcher-kva.example:8443"
    assert str(HostGrant.parse("[0:0::1]:80")) == "[::1]:80"
    with pytest.raises(ValueError, match="evil"):
        normal_name("evil.example\0.corp.example")
