//! Which file system serves a table or catalog, and under which scope.

use std::sync::Arc;

use crate::io::{FileIo, FileSystem, SchemeRouter};
use crate::options::{Author, CredentialSource, Layer, RawOptions, built_in_stores};
use crate::runtime::{Env, Scope};

#[derive(Clone)]
pub(crate) struct Storage {
    pub(crate) env: Env,
    /// Serves every path, whatever its scheme and the options say.
    pub(crate) file_system: Option<Arc<dyn FileSystem>>,
    /// A catalog's, which lie under those of its tables.
    pub(crate) options: Arc<RawOptions>,
    /// For the built-in clients. They lie over all options.
    pub(crate) credentials: Option<Arc<dyn CredentialSource>>,
}

impl From<&Env> for Storage {
    fn from(env: &Env) -> Self {
        Self { env: env.clone(), file_system: None, options: Arc::default(), credentials: None }
    }
}

impl Storage {
    pub(crate) fn with_scope(&self, scope: Arc<Scope>) -> Self {
        Self { env: self.env.with_scope(scope), ..self.clone() }
    }

    pub(crate) fn with_file_system(&self, file_system: Arc<dyn FileSystem>) -> Self {
        Self { file_system: Some(file_system), ..self.clone() }
    }

    /// For the table or warehouse at `root`, with more options of the host. Later layers win.
    pub(crate) fn io(&self, root: &str, layers: &[&RawOptions]) -> FileIo {
        self.layered_io(
            root,
            &Vec::from_iter(layers.iter().map(|options| (Author::Host, *options))),
        )
    }

    /// For a table whose schema has the options `stored`.
    pub(crate) fn table_io(&self, root: &str, stored: &RawOptions, own: &RawOptions) -> FileIo {
        self.layered_io(root, &[(Author::Schema, stored), (Author::Host, own)])
    }

    fn layered_io(&self, root: &str, layers: &[Layer<'_>]) -> FileIo {
        let file_system = self.file_system.clone().unwrap_or_else(|| {
            let layers = [&[(Author::Host, &*self.options)], layers].concat();
            let built_in = built_in_stores(&layers, self.credentials.clone());
            Arc::new(SchemeRouter::new(built_in).with_schemes_of(&self.env))
        });
        FileIo::new(file_system, self.env.clone()).rooted_at(root)
    }
}
