// The samples were written by h5py: see samples/make_snapshots.py.

#include <orrery/io/snapshot.hpp>

#include "support/catch.hpp"
#include "support/gzip.hpp"

namespace {

using namespace orrery::io;
using Catch::Contains;
using Numbers = std::vector<std::uint64_t>;
using Triple = std::array<double, 3>;

std::filesystem::path sample(const std::string& name) {
  return test::in_source_tree("tests/io/samples/" + name);
}

Snapshot read(const std::filesystem::path& path) { return read_snapshot(InputFile(path)); }

}  // namespace

TEST_CASE("a GADGET snapshot in two files is read whole, by type") {
  const Snapshot snapshot = read(sample(GENERATE("gadget.0.hdf5", "gadget.1.hdf5")));
  CHECK(snapshot.labels.counts == Numbers{0, 3, 0, 0, 1, 0});
  CHECK(snapshot.labels.ids == Numbers{7, 3, 5, 9});
  CHECK(snapshot.masses == std::vector{0.5, 0.5, 0.5, 2.25});
  CHECK(snapshot.positions.at(2) == Triple{5, 10, 15});
  CHECK(snapshot.velocities.at(3) == Triple{-9, 0, 4.5});
  CHECK(snapshot.labels.time == 2.5);
  CHECK_FALSE(snapshot.labels.gravity);
}

TEST_CASE("a SWIFT snapshot gives G in its own units, and is written back whole") {
  const test::ScratchFolder folder;
  const Snapshot snapshot =
      read(folder.write("swift.gz", test::gzipped(test::read_file(sample("swift.hdf5")))));
  CHECK(snapshot.masses == std::vector{1.0, 0.5, 2.0});
  CHECK(snapshot.labels.gravity.value_or(0) == Approx(43007.1).epsilon(1e-12));

  write_snapshot(folder / "again.hdf5", snapshot);
  const Snapshot again = read(folder / "again.hdf5");
  CHECK(again.masses == snapshot.masses);
  CHECK(again.positions == snapshot.positions);
  CHECK(again.velocities == snapshot.velocities);
  CHECK(again.labels.counts == Numbers{0, 2, 0, 0, 0, 1});
  CHECK(again.labels.ids == Numbers{4, 2, 8});
  CHECK(again.labels.gravity == snapshot.labels.gravity);
  CHECK(again.labels.box_size == 100);

  Snapshot units_alone = snapshot;
  units_alone.labels.gravity.reset();
  write_snapshot(folder / "units.hdf5", units_alone);
  CHECK(read(folder / "units.hdf5").labels.gravity.value_or(0) == Approx(43009.2).epsilon(1e-5));
}

TEST_CASE("a snapshot that is damaged or incomplete is refused") {
  const test::ScratchFolder folder;
  const std::string part = test::read_file(sample("gadget.0.hdf5"));
  CHECK_THROWS_WITH(read(sample("miscounted.hdf5")),
                    Contains("PartType1/Coordinates has the shape (2, 3)"));
  CHECK_THROWS_WITH(read(folder.write("s.0.hdf5", part)), Contains("s.1.hdf5: No such file"));
  CHECK_THROWS_WITH(read(folder.write("renamed.hdf5", part)), Contains("one of 2 files"));
  CHECK_THROWS_WITH(read(folder.write("cut.hdf5", part.substr(0, 3000))), Contains("truncated"));
  CHECK_THROWS_AS(read(folder.write("text.hdf5", "1 2 3\n")), InputError);
}
