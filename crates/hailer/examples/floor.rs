//! The benchmark's floor: a program that only reads stdin and exits.

fn main() -> std::io::Result<()> {
    std::io::Read::read_to_end(&mut std::io::stdin(), &mut Vec::new()).map(drop)
}
