//! Compiling the C and C++ programs for macOS, with zig's Clang and its copy of that system's headers. None is run.

use std::path::Path;

use anyhow::Result;

use super::Site;
use crate::package::archive::Tree;
use crate::package::toolchains::Zig;
use crate::shell::{self, Run};
use crate::{c, cpp, install};

/// Their headers are the same on macOS.
const LIBRARIES: [&str; 3] = ["enet", "glm", "nats"];

pub fn compiles(site: &Site) -> Result<()> {
    let (zig, headers) = (Zig::find()?, site.path("macos-headers"));
    let mut tree = Tree::default();
    for name in LIBRARIES {
        let folder = Path::new("/usr/include").join(name);
        tree.add_sources(&format!("{name}/"), &folder, &["h", "hpp", "inl"])?;
    }
    tree.write(&headers)?;
    let compile = |driver: &str, options: &str, source: &Path| {
        shell::command(zig.folder.join("zig"))
            .env("ZIG_GLOBAL_CACHE_DIR", install::home("zig-cache"))
            .args([driver, "-target", "aarch64-macos", "-Werror", "-Iinclude", "-isystem"])
            .arg(&headers)
            .args(options.split_whitespace())
            .args(["-O0", "-c", "-o"])
            .args([&site.path("macos.o"), source])
            .run()
    };

    for source in [shell::files("examples-c", "c")?, shell::files("tests/c", "c")?].concat() {
        if c::foreign(&c::with_headers(&source)?, "macos").is_none() {
            compile("cc", c::GNU_OPTIONS, &source)?;
        }
    }
    for source in shell::files("examples-cpp", "cpp")? {
        compile("c++", cpp::OPTIONS, &source)?;
    }
    for options in cpp::TEST_OPTIONS {
        compile("c++", &format!("{} {options}", cpp::OPTIONS), cpp::TESTS.as_ref())?;
    }
    Ok(())
}
