//! Links the image so that the lab can tell which code each program reaches.

fn main() {
    let directory = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets this");
    println!("cargo::rerun-if-changed=image.ld");
    println!("cargo::rustc-link-arg=-T{directory}/image.ld");
    // Every function and constant keeps a section of its own, and its references to others.
    println!("cargo::rustc-link-arg=--unique");
    println!("cargo::rustc-link-arg=--emit-relocs");
}
