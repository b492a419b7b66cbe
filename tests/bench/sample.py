"""The tool that the benchmarks call, and the lines that let a peer run it as a script."""

ADD = '''
def add(a: int, b: int) -> int:
    """Add two whole numbers.

    Args:
        a: The first number.
        b: The second number.
    """
    return a + b
'''
MAIN = '\nif __name__ == "__main__":\n    import json, sys\n    print(json.dumps({}(**json.loads(sys.argv[1]))))\n'
