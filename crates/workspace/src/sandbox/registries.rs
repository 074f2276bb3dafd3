//! The package registries that the user's tools are set up for.

use std::fs;

use super::places::expand;
use super::tool_settings::settings_files;
use crate::Environment;

const USUAL: &str = "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com nodejs.org jsr.io npm.jsr.io \
    pypi.org files.pythonhosted.org index.crates.io static.crates.io static.rust-lang.org \
    proxy.golang.org sum.golang.org rubygems.org index.rubygems.org api.nuget.org conda.anaconda.org \
    repo.maven.apache.org repo1.maven.org services.gradle.org plugins.gradle.org plugins-artifacts.gradle.org dl.google.com";
/// Gradle's own downloads are redirected there. Anyone can receive data there too, so it is open only while one is due.
const GRADLE_DOWNLOADS: &str =
    "github.com release-assets.githubusercontent.com objects.githubusercontent.com";
const PROJECT_FILES: &str = ".npmrc .yarnrc .yarnrc.yml uv.toml Pipfile requirements.txt .cargo/config.toml \
    Gemfile settings.gradle settings.gradle.kts build.gradle build.gradle.kts .mvn/wrapper/maven-wrapper.properties";
const WRAPPER: &str = "gradle/wrapper/gradle-wrapper.properties";
/// An address is a registry's if the name before it has one of these.
const SIGNS: &[&str] = &["registry", "index", "mirror", "goproxy", "url", "source", "channel"];

pub(super) fn hosts(environment: &Environment) -> Vec<String> {
    let read = |name: &str| fs::read_to_string(environment.workspace().join(name)).unwrap_or_default();
    let mut texts: Vec<String> = PROJECT_FILES.split_whitespace().chain([WRAPPER]).map(read).collect();
    // A project lists its own pages under names such as `Source`.
    let manifest = read("pyproject.toml");
    texts.extend(
        manifest
            .lines()
            .filter(|line| line.starts_with("url") || line.contains("index-url"))
            .map(str::to_owned),
    );
    texts.extend(
        read("pom.xml")
            .split("<repository>")
            .skip(1)
            .filter_map(|rest| Some(rest.split("</repository>").next()?.to_owned())),
    );
    texts.extend(
        settings_files(environment).filter(|(text, _)| !text.contains("[user]")).map(|(text, _)| text),
    );
    let variables =
        environment.all_variables().filter(|(name, _)| !name.ends_with("_URL") || name.contains("INDEX"));
    texts.extend(variables.map(|(name, value)| format!("{name}={value}")));
    let own = texts.iter().flat_map(|text| text.lines()).flat_map(hosts_on);
    let downloads = GRADLE_DOWNLOADS.split(' ').filter(|_| lacks_gradle(environment, &read(WRAPPER)));
    USUAL.split_whitespace().chain(downloads).map(str::to_owned).chain(own).collect()
}

fn hosts_on(line: &str) -> Vec<String> {
    let line = line.replace("\\:", ":").to_lowercase();
    let Some((name, _)) = line.split_once("http") else { return Vec::new() };
    if name.trim_start().starts_with(['#', ';']) || !SIGNS.iter().any(|sign| name.contains(sign)) {
        return Vec::new();
    }
    let addresses = line
        .match_indices("http")
        .filter_map(|(at, _)| line[at..].split([' ', '"', '\'', ',', '|', '<', ')']).next());
    addresses.filter_map(|address| Some(url::Url::parse(address).ok()?.host_str()?.to_owned())).collect()
}

fn lacks_gradle(environment: &Environment, wrapper: &str) -> bool {
    let name = wrapper.lines().find_map(|line| line.trim().strip_suffix(".zip")?.rsplit('/').next());
    let unpacked =
        name.and_then(|name| expand(environment, &format!("$GRADLE_USER_HOME/wrapper/dists/{name}")));
    unpacked.is_some_and(|folder| !folder.exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_that_is_named_as_a_registry_counts() {
        for (line, expected) in [
            ("@own:registry=https://npm.own.example/", "npm.own.example"),
            ("--extra-index-url https://me:pw@py.example:8443/simple", "py.example"),
            ("GOPROXY=https://a.example|https://b.example,direct", "a.example b.example"),
            ("registry = \"sparse+https://crates.example/\"", "crates.example"),
            (r"distributionUrl=https\://g.example/gradle-8-bin.zip", "g.example"),
            ("homepage = 'https://own.example/index'", ""),
            ("# registry=https://old.example", ""),
        ] {
            assert_eq!(hosts_on(line).join(" "), expected);
        }
    }
}
