"""Files past the stated limits, by name."""

from tests.followed_files import PROJECTS

HOSTILE = {
    "alias-bomb.yaml": "services:\n  a0: &a0 [x]\n"
    + "".join(f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)),
    "merge-bomb.yaml": "services:\n  a0: &a0 {x: 1}\n"
    + "".join(f"  a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 60)),
    "deep.yaml": "services: " + "[" * 100_000,
    "deep-block.yaml": "services:\n" + "- " * 100_000 + "x",
    "deep.sh": "docker run img " + "$(" * 100_000 + ")" * 100_000,
    "variable-bomb.sh": "a=x\n" + "a=$a$a\n" * 60 + "docker run $a\n",
    "array-bomb.sh": "a=(x)\n" + 'a+=("${a[@]}")\n' * 60 + "docker run img\n",
    "call-bomb.sh": "f0() { docker run i; }\n"
    + "".join(f"f{n}() {{ f{n - 1}; f{n - 1}; }}\n" for n in range(1, 30))
    + "f29\n",
    "Makefile": "A0 = x\n"
    + "".join(f"A{n} = {f'$(A{n - 1})' * 9}\n" for n in range(1, 15))
    + "a:\n\tdocker run $(A14)\n",
    "nested-default.yaml": "services:\n  s: {image: '" + "${A:-" * 50_000 + "}" * 50_000 + "'}",
    "wide.yaml": "services: [" + "a," * 1_000_000 + "]",
    "long-command.yaml": "services:\n  a: {image: i, command: " + "key x " * 500_000 + "}",
    "crowded-pod.yaml": "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n" + "  - name: a\n" * 2000,
    "extends.yaml": "services:\n  a: {extends: b}\n  b: {extends: a}\n",
    "include.yaml": "include: [include.yaml]\n",
    "many-directives.sbatch": "#SBATCH -N 1\n" * 10_000 + "srun python t.py\n" * 10_000,
    "many-steps.sbatch": "#SBATCH -N 1\n" + "srun python t.py\n" * 10_000,
    "many-launchers.sbatch": "#SBATCH -N 1\n" + "torchrun t.py\n" * 1100,
    "huge.sbatch": "#SBATCH -N 1\n" * 100_000,
    "deep.sbatch": "#SBATCH -N 1\nsrun " + "$(" * 10_000 + ")" * 10_000,
    "deep.devcontainer.json": '{"image": ' + "[" * 100_000,
    "wide.devcontainer.json": '{"image": "a"' + ", " * 1_000_000,
    "huge.py": "client.containers.run('img')\n" + "x = f(1)\n" * 100_000,
    "dense.py": "client.containers.run('img')\n" + "a\n" * 190_000,
    "binary.yaml": "services:\0\1\2" * 100,
    "huge.yaml": "services: {}\n" + "#" * 9 * 2**20,
}


def _followed(kind, text, others=()):
    project = PROJECTS[kind]
    return project._replace(text=text, others=(*project.others, *others))


_FROM = "FROM pytorch/pytorch AS s0\nCOPY . .\n"

# The spec is sound, and a file that it leads to is past a limit. That gives a note, and no refusal.
HOSTILE_PROJECTS = {
    "a script that calls itself": _followed("script", "bash go.sh\nbash go.sh\n"),
    "scripts that each call the next twice": _followed(
        "script", "bash 0.sh\n", [(f"{n}.sh", f"bash {n + 1}.sh\n" * 2) for n in range(60)]
    ),
    "a deep script": _followed("script", "$(" * 10_000 + ")" * 10_000),
    "a script whose variables double": _followed("script", "a=x\n" + "a=$a$a\n" * 60 + "python $a"),
    "a huge script": _followed("script", "#" * 500_000),
    "a huge program": _followed("Python", "#" * 500_000),
    "a program with many modules": _followed(
        "Python", "".join(f"import m{n}\n" for n in range(100)), [(f"m{n}.py", "x = 1") for n in range(100)]
    ),
    "a dense program": _followed("Python", "a\n" * 190_000),
    "a program with a dense module": _followed("Python", "import m\n", [("m.py", "a\n" * 190_000)]),
    "a program with many modules that are nearly too dense": _followed(
        "Python", "import m0, m1, m2, m3, m4\n", [(f"m{n}.py", "a\n" * 49_000) for n in range(5)]
    ),
    "a deep program": _followed("Python", "x = " + "(" * 10_000 + ")" * 10_000),
    "a deep config": _followed("DeepSpeed config", '{"a":' * 60_000),
    "a huge Dockerfile": _followed("Dockerfile", _FROM + "#" * 500_000),
    "a Dockerfile whose variables double": _followed("Dockerfile", _FROM + "ENV A=x\n" + "ENV A=$A$A\n" * 60),
    "a Dockerfile whose stages double": _followed(
        "Dockerfile",
        _FROM
        + "".join(f"FROM a AS s{n + 1}\nCOPY --from=s{n} / /a\nCOPY --from=s{n} / /b\n" for n in range(40)),
    ),
}
