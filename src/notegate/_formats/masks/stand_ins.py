"""Made-up secrets of each kind, in each form that some rule of `secrets.py` takes and another does not.

A placeholder may move only to where all stay masked that were so before. So a refusal tells nothing of its value.
"""

_PASSWORDS = [
    *(
        "plainword",
        "Xk39vq2Lm7",
        "hunt22",
        "Hunter22!",
        "hunter2222",
        "4821",
        "1987",
        "48219930",
        "word",
        "ab",
        "the end",
    ),
    *(
        "Blue Heron 42",
        "one two three four",
        "a b c d e f g h i j",
        "4821 9930",
        "rounded",
        "plain!word",
        "aes256",
        ":hunt2",
        "'a4b",
    ),
    *("Passwörter22", "密码密码", "Xk39" * 20, "Xk39" * 45),
    *(form.format(sign) for sign in "!\"#$%&'()*,-./:;<=>?@[\\]^_`{|}~" for form in ("Xk3{}vq2L7!", "Xk3!vq2L7{}")),
    *(f"{sign}Xk39vq2L7" for sign in "#*-/=_(:>"),
]
_KEYS = [
    *("a1b2c3d4e5f6a7b8c9d0", "a1b2c3d4e5f6", "a1b2c-3d4e5", "4821 9930", "JBSW Y3DP EHPK", "JBSWY3DPEHPKAPXP"),
    *("a1b2/c3d4+e5f6.a7:b8==", "-----BEGIN PRIVATE" + " KEY-----\na1b2\n-----END PRIVATE KEY-----"),
]
STAND_INS = {
    "password": _PASSWORDS,
    "pin": ["4821", "482", "1987", "#4821#", "48 21 99", "482199301177"],
    "key": _KEYS,
    "phrase": [gap.join(["zoo"] * count) for gap in (" ", ", ", "\n") for count in (12, 24)],
    "token": ["hf_" + "a1b2" * 8, "AKIA" + "A1B2" * 4, "T0A1B2/" * 6],
    "card": ["4" + "1" * 15, "4111" + " 1111" * 3],
}
