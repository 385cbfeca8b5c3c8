//! Hadoop's XML configuration files.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use roxmltree::{Document, Node, ParsingOptions};

use super::{Configuration, canonical};

/// More files than this means that includes go round in a circle.
const MAX_FILES: usize = 200;

/// Those of Hadoop's usual configuration files that `$HADOOP_CONF_DIR` holds.
pub fn site_files() -> Vec<String> {
    let variable = |name| std::env::var(name).ok().filter(|path| !path.is_empty());
    let directory =
        variable("HADOOP_CONF_DIR").or(variable("HADOOP_HOME").map(|home| home + "/etc/hadoop"));
    let files = ["core", "hdfs", "yarn", "mapred"].iter();
    let files = files.filter_map(|part| Some(format!("{}/{part}-site.xml", directory.as_ref()?)));
    files.filter(|path| Path::new(path).exists()).collect()
}

/// Reads `paths` in order. A `final` property resists later files, and nothing else.
pub fn load_files<'a>(
    config: &mut Configuration,
    paths: impl IntoIterator<Item = &'a str>,
) -> Result<()> {
    let mut loader = Loader { config, finals: HashSet::new(), files: 0 };
    paths.into_iter().try_for_each(|path| {
        loader.file(Path::new(path)).with_context(|| format!("the configuration {path}"))
    })
}

struct Loader<'a> {
    config: &'a mut Configuration,
    finals: HashSet<String>,
    files: usize,
}

impl Loader<'_> {
    fn file(&mut self, path: &Path) -> Result<()> {
        self.files += 1;
        ensure!(
            self.files <= MAX_FILES,
            "over {MAX_FILES} files; does {} include itself?",
            path.display()
        );
        let bytes = fs_err::read(path)?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_malformed, "{} is not UTF-8 or UTF-16; save it as UTF-8", path.display());
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(text.trim_start(), options)
            .with_context(|| format!("{} is not well-formed XML", path.display()))?;
        let root = document.root_element();
        ensure!(
            matches!(root.tag_name().name(), "configuration" | "property"),
            "{} starts with <{}>, where <configuration> belongs",
            path.display(),
            root.tag_name().name()
        );
        self.element(root, path)
    }

    fn element(&mut self, element: Node<'_, '_>, path: &Path) -> Result<()> {
        match element.tag_name().name() {
            "configuration" | "fallback" => {}
            "property" => self.property(element),
            "include" => {
                let href = element.attribute("href").context("an <include> has no href")?;
                let included = path.with_file_name("").join(crate::uri::local_path(href)?);
                if included.exists() || element.first_element_child().is_none() {
                    return self.file(&included);
                }
            }
            _ => return Ok(()),
        }
        element.children().try_for_each(|child| self.element(child, path))
    }

    fn property(&mut self, property: Node<'_, '_>) {
        let field = |name: &str| -> Option<String> {
            match property.children().rfind(|child| child.tag_name().name() == name) {
                Some(child) => Some(
                    child.children().filter(Node::is_text).filter_map(|text| text.text()).collect(),
                ),
                None => property.attribute(name).map(str::to_owned),
            }
        };
        let Some(name) = field("name") else { return };
        let name = canonical(&name);
        if let Some(value) =
            field("value").filter(|value| !value.is_empty() && !self.finals.contains(name))
        {
            self.config.set(name, value);
        }
        if field("final").is_some_and(|text| text == "true") {
            self.finals.insert(name.to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(files: &[(&str, &str)]) -> Result<Configuration> {
        let directory = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(directory.path().join(name), text).unwrap();
        }
        let mut config = Configuration::default();
        load_files(&mut config, directory.path().join(files[0].0).to_str())?;
        Ok(config)
    }

    #[test]
    fn includes_attributes_and_windows_habits() {
        let site = "\u{feff}<?xml version='1.0'?>\r\n<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>\r\n\
            <xi:include href='more.xml'/>\
            <xi:include href='gone.xml'><xi:fallback><property name='b' value='2'/></xi:fallback></xi:include>\
            <property><name>\r\n mapred.job.name </name><value>x<!-- y --><![CDATA[<z>]]></value></property>\
            <property><name>a</name><value>too late</value></property></configuration>";
        let more = "<configuration><property name='a' value='1' final='true'/></configuration>";
        let config = load(&[("site.xml", site), ("more.xml", more)]).unwrap();
        let values = ["a", "b", "mapreduce.job.name"].map(|name| config.raw(name).unwrap());
        assert_eq!(values, ["1", "2", "x<z>"]);
    }

    #[test]
    fn other_documents_and_circles_are_refused() {
        assert!(load(&[("a.xml", "<project/>")]).is_err());
        assert!(
            load(&[("a.xml", "<configuration><include href='a.xml'/></configuration>")]).is_err()
        );
    }
}
