//! The crates' modules, and what a name means in each.

use std::collections::BTreeMap;

use quote::ToTokens;
use syn::{Attribute, Item, ItemImpl, Type, UseTree, Visibility};

use super::{Source, defined};

/// The items of each module, by a path such as `gamegrid::bots`.
pub struct Modules(BTreeMap<String, Vec<Item>>);

pub enum Target<'a> {
    Module(String),
    Item(&'a Item),
}

impl Modules {
    pub fn read(crates: &[(&str, &str)], source: Source) -> Self {
        let mut modules = Self(BTreeMap::new());
        for (name, folder) in crates {
            let root = source(&format!("{folder}/src/lib.rs")).expect("a crate has a lib.rs");
            modules.add((*name).into(), &format!("{folder}/src"), parse(&root), source);
        }
        modules
    }

    pub fn public_names(&self, module: &str) -> Vec<String> {
        let names = self.0[module].iter().flat_map(|item| match item {
            Item::Use(it) if is_public(&it.vis, &it.attrs) => {
                let names: Vec<_> = imports(&it.tree, &[]).into_iter().map(|it| it.0).collect();
                assert!(!names.contains(&"*".into()), "{module} must name what it re-exports");
                names
            }
            _ => defined(item).filter(|(_, public)| *public).map(|it| it.0).into_iter().collect(),
        });
        names.collect()
    }

    /// `None` for what lies in another crate.
    pub fn resolve(&self, module: &str, path: &[String]) -> Option<Target<'_>> {
        let (first, rest) = path.split_first()?;
        let start = match first.as_str() {
            "crate" => Target::Module(module.split("::").next()?.into()),
            "self" => Target::Module(module.into()),
            "super" => Target::Module(module.rsplit_once("::")?.0.into()),
            name if self.0.contains_key(name) => Target::Module(name.into()),
            name => self.find(module, name)?,
        };
        match start {
            Target::Module(inner) if !rest.is_empty() => self.resolve(&inner, rest),
            found => rest.is_empty().then_some(found),
        }
    }

    /// The impls for a type, or of a trait.
    pub fn impls_of<'a>(&'a self, item: &'a Item) -> impl Iterator<Item = &'a ItemImpl> {
        let all =
            self.0.iter().flat_map(|(module, items)| items.iter().map(move |it| (module, it)));
        all.filter_map(move |(module, each)| {
            let Item::Impl(block) = each else { return None };
            let path = match (item, &*block.self_ty) {
                (Item::Trait(_), _) => &block.trait_.as_ref()?.1,
                (_, Type::Path(it)) => &it.path,
                _ => return None,
            };
            let path: Vec<_> = path.segments.iter().map(|it| it.ident.to_string()).collect();
            let Target::Item(found) = self.resolve(module, &path)? else { return None };
            (std::ptr::eq(found, item) && !is_hidden(&block.attrs)).then_some(block)
        })
    }

    fn find(&self, module: &str, name: &str) -> Option<Target<'_>> {
        let items = &self.0[module];
        match items.iter().find(|item| defined(item).is_some_and(|it| it.0 == name)) {
            Some(Item::Mod(_)) => Some(Target::Module(format!("{module}::{name}"))),
            Some(item) => Some(Target::Item(item)),
            None => {
                let mut all = items.iter().flat_map(|item| match item {
                    Item::Use(it) => imports(&it.tree, &[]),
                    _ => Vec::new(),
                });
                let (_, path) = all.find(|(alias, path)| alias == name && path[0] != name)?;
                self.resolve(module, &path)
            }
        }
    }

    fn add(&mut self, module: String, folder: &str, mut items: Vec<Item>, source: Source) {
        items.retain(|item| !matches!(item, Item::Mod(it) if has(&it.attrs, "cfg (test)")));
        for item in &items {
            let Item::Mod(inner) = item else { continue };
            let (name, folder) = (&inner.ident, format!("{folder}/{}", inner.ident));
            let inner = inner.content.clone().map(|(_, items)| items).unwrap_or_else(|| {
                let text =
                    source(&format!("{folder}.rs")).or_else(|| source(&format!("{folder}/mod.rs")));
                parse(&text.unwrap_or_else(|| panic!("the module at {folder} has no file")))
            });
            self.add(format!("{module}::{name}"), &folder, inner, source);
        }
        self.0.insert(module, items);
    }
}

pub fn is_public(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_)) && !is_hidden(attributes)
}

/// `meta` is spelled as a token stream prints.
pub fn has(attributes: &[Attribute], meta: &str) -> bool {
    attributes.iter().any(|attribute| attribute.meta.to_token_stream().to_string() == meta)
}

fn is_hidden(attributes: &[Attribute]) -> bool {
    has(attributes, "doc (hidden)") || has(attributes, "cfg (test)")
}

fn parse(text: &str) -> Vec<Item> {
    syn::parse_file(text).expect("the source parses").items
}

/// Each name that a `use` brings in, with its path.
fn imports(tree: &UseTree, prefix: &[String]) -> Vec<(String, Vec<String>)> {
    let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(it) => imports(&it.tree, &with(&it.ident)),
        UseTree::Name(it) if it.ident == "self" => {
            prefix.last().map(|name| (name.clone(), prefix.to_vec())).into_iter().collect()
        }
        UseTree::Name(it) => vec![(it.ident.to_string(), with(&it.ident))],
        UseTree::Rename(it) => vec![(it.rename.to_string(), with(&it.ident))],
        UseTree::Glob(_) => vec![("*".into(), prefix.to_vec())],
        UseTree::Group(it) => it.items.iter().flat_map(|tree| imports(tree, prefix)).collect(),
    }
}
