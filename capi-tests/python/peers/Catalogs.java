import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.options.Options;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;

/** Tables that are reached through a catalog. */
final class Catalogs {
    private static final Map<Map<String, String>, Catalog> OPENED = new HashMap<>();

    static Catalog open(Map<String, String> given) {
        Options options = Options.fromMap(given);
        options.set("cache-enabled", "false");
        return OPENED.computeIfAbsent(
                given, key -> CatalogFactory.createCatalog(CatalogContext.create(options)));
    }

    /** Of a path that ends in `<database>.db/<table>`. */
    static Identifier identifier(String location) {
        Path path = new Path(location);
        return Identifier.create(path.getParent().getName().replace(".db", ""), path.getName());
    }

    static FileStoreTable table(Map<String, String> options, String location) {
        FileStoreTable table;
        try {
            table = (FileStoreTable) open(options).getTable(identifier(location));
        } catch (Catalog.TableNotExistException absence) {
            throw new IllegalArgumentException(absence);
        }
        if (!options.containsKey("test.rename-overwrites")) {
            return table;
        }
        return FileStoreTableFactory.create(new Overwriting(), table.location(), table.schema(),
                new Options(), table.catalogEnvironment());
    }

    /** Renames as an object store does: slowly, and over whatever has the name by then. */
    private static final class Overwriting extends LocalFileIO {
        @Override
        public boolean rename(Path from, Path to) throws IOException {
            LockSupport.parkNanos(20_000_000);
            Files.move(java.nio.file.Path.of(from.toUri().getPath()),
                    java.nio.file.Path.of(to.toUri().getPath()), StandardCopyOption.ATOMIC_MOVE);
            return true;
        }
    }
}
