//! A synthetic project as files. Each method returns 1, and each test checks the sum of those that it calls.

use std::path::Path;
use std::{fs, io};

use crate::Synthetic;

/// A build tool, which brings its language and a test framework.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Tool {
    /// Java and JUnit 5
    Maven,
    /// C# and NUnit
    Dotnet,
    /// Rust
    Cargo,
}

const POM: &str = r#"<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>synthetic</groupId><artifactId>app</artifactId><version>1</version>
  <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
  <dependencies>
    <dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.14.4</version><scope>test</scope></dependency>
  </dependencies>
  <build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.4</version></plugin></plugins></build>
</project>
"#;

const CSPROJ: &str = r#"<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup>
  <ItemGroup>
    <PackageReference Include="Microsoft.NET.Test.Sdk" Version="18.0.1" />
    <PackageReference Include="NUnit" Version="4.4.0" />
    <PackageReference Include="NUnit3TestAdapter" Version="5.2.0" />
  </ItemGroup>
</Project>
"#;

const MANIFEST: &str = "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[workspace]\n";

impl Synthetic {
    /// Writes the project into a folder, which must be new or empty.
    pub fn write(&self, tool: Tool, folder: &Path) -> io::Result<()> {
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(io::Error::new(io::ErrorKind::DirectoryNotEmpty, "the folder is not empty"));
        }
        let write = |(path, text): (String, String)| {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(&path, text))
        };
        let classes = (0..self.classes).map(|class| self.class(tool, class));
        let tests = (0..self.tests).map(|test| self.test(tool, test));
        self.frame(tool).into_iter().chain(classes).chain(tests).try_for_each(write)
    }

    fn frame(&self, tool: Tool) -> Vec<(String, String)> {
        let classes = (0..self.classes).map(|class| format!("pub mod c{class};\n"));
        let modules = classes.chain((0..self.tests).map(|test| format!("#[cfg(test)]\nmod t{test};\n")));
        let files = match tool {
            Tool::Maven => vec![("pom.xml", POM.to_owned())],
            Tool::Dotnet => vec![("App.csproj", CSPROJ.to_owned())],
            Tool::Cargo => vec![("Cargo.toml", MANIFEST.to_owned()), ("src/lib.rs", modules.collect())],
        };
        files.into_iter().map(|(path, text)| (path.to_owned(), text)).collect()
    }

    fn class(&self, tool: Tool, class: u32) -> (String, String) {
        let method = |number| match tool {
            Tool::Cargo => format!("fn m{number}() -> u32 {{ 1 }}\n"),
            _ => format!("    static int m{number}() {{ return 1; }}\n"),
        };
        let methods: String = (0..self.methods).map(method).collect();
        let sum = (0..self.methods).map(|number| format!("m{number}()")).collect::<Vec<_>>().join(" + ");
        let body = format!("public class C{class} {{\n{methods}    public static int all() {{ return {sum}; }}\n}}\n");
        let package = class / 100;
        match tool {
            Tool::Maven => {
                (format!("src/main/java/app/p{package}/C{class}.java"), format!("package app.p{package};\n{body}"))
            }
            Tool::Dotnet => (format!("p{package}/C{class}.cs"), format!("namespace app.p{package};\n{body}")),
            Tool::Cargo => (format!("src/c{class}.rs"), format!("{methods}pub fn all() -> u32 {{ {sum} }}\n")),
        }
    }

    fn test(&self, tool: Tool, test: u32) -> (String, String) {
        let used = self.used_by(test);
        let call = |class: &u32| match tool {
            Tool::Cargo => format!("    sum += crate::c{class}::all();\n"),
            _ => format!("    sum += app.p{}.C{class}.all();\n", class / 100),
        };
        let (calls, sum) = (used.iter().map(call).collect::<String>(), used.len() * self.methods as usize);
        let class = |attribute: &str, check: &str| {
            format!(
                "public class T{test}Test {{ {attribute} public void test() {{\n    int sum = 0;\n{calls}    {check};\n}} }}\n"
            )
        };
        match tool {
            Tool::Maven => {
                let check = format!("org.junit.jupiter.api.Assertions.assertEquals({sum}, sum)");
                let class = class("@org.junit.jupiter.api.Test", &check);
                (format!("src/test/java/app/T{test}Test.java"), format!("package app;\n{class}"))
            }
            Tool::Dotnet => {
                let class = class("[Test]", &format!("Assert.That(sum, Is.EqualTo({sum}))"));
                (format!("Tests/T{test}Test.cs"), format!("using NUnit.Framework;\nnamespace app;\n{class}"))
            }
            Tool::Cargo => {
                let body = format!("    let mut sum = 0;\n{calls}    assert_eq!(sum, {sum});\n");
                (format!("src/t{test}.rs"), format!("#[test]\nfn test() {{\n{body}}}\n"))
            }
        }
    }
}
