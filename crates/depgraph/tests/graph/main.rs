//! Scans of real folders, and walks over what they find.

mod imports;
mod properties;

use camino::Utf8Path;
use loopgate_depgraph::{Edge, Graph};
use loopgate_plane::{Checkout, Home, Plane};

struct Project {
    plane: Plane,
    _folder: tempfile::TempDir,
}

impl Project {
    fn with<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let folder = tempfile::tempdir().expect("a folder");
        let top = Utf8Path::from_path(folder.path()).expect("a UTF-8 path");
        let plane = Plane::at(top, Home::InWorkspace).expect("a project");
        let project = Self { plane, _folder: folder };
        files.into_iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    fn write(&self, path: &str, text: &str) {
        let file = self.plane.root().join(path);
        std::fs::create_dir_all(file.parent().expect("a parent")).expect("folders");
        std::fs::write(file, text).expect("a file");
    }

    fn scan(&self) -> Graph {
        Graph::scan(&self.plane, &Checkout::default()).expect("a scan")
    }

    fn save(&self, graph: Graph) -> Graph {
        let mut transaction = self.plane.begin().expect("the lock");
        let graph = graph.save(&mut transaction, &self.plane).expect("a save");
        transaction.commit().expect("a commit");
        graph
    }

    fn record(&self, edges: impl IntoIterator<Item = Edge>) {
        let mut transaction = self.plane.begin().expect("the lock");
        Graph::record(&mut transaction, &self.plane, edges).expect("a record");
        transaction.commit().expect("a commit");
    }

    fn load(&self) -> Graph {
        Graph::load(&self.plane.view().expect("a view"), &self.plane).expect("a graph")
    }
}
