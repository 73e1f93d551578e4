"""Write answers.csv: 400 invented people, a fifth of whom gave no answer about HIV."""

from pathlib import Path

lines = ["resp_id,born,region,hiv,income"]
for n in range(400):
    born = f"{n % 28 + 1:02}/{n % 12 + 1:02}/{1950 + n % 47}"
    lines.append(f"R{n},{born},{n % 4 + 1},{[1, 2, 2, -9, 2][n % 5]},{900 + n * 7}")
Path("answers.csv").write_text("\n".join(lines) + "\n")
