// The bytes of an HDF5 file are for libhdf5 to read, and what they hold is for us. So the input
// describes a file: `GROUP@NAME: NUMBERS` is an attribute, and `PATH: LENGTHS` a dataset, which is
// written only if it is small.

#include <orrery/io/snapshot.hpp>

#include <hdf5.h>

#include <numeric>
#include <sstream>

#include "fuzz/targets.hpp"

namespace {

void add_hdf5_attribute(hid_t file, hid_t links, const std::string& group, const std::string& name,
                        const std::vector<double>& numbers) {
  H5Gclose(H5Gcreate(file, group.c_str(), links, H5P_DEFAULT, H5P_DEFAULT));
  const hsize_t count = numbers.size();
  const hid_t space = H5Screate_simple(1, &count, nullptr);
  const hid_t attribute = H5Acreate_by_name(file, group.c_str(), name.c_str(), H5T_NATIVE_DOUBLE,
                                            space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  H5Awrite(attribute, H5T_NATIVE_DOUBLE, numbers.data());
  H5Aclose(attribute);
  H5Sclose(space);
}

void add_hdf5_dataset(hid_t file, hid_t links, const std::string& path,
                      const std::vector<double>& lengths) {
  std::vector<hsize_t> shape;
  double count = 1;
  for (const double length : lengths) {
    if (length < 0 || length > 1e18) return;
    count *= static_cast<double>(shape.emplace_back(static_cast<hsize_t>(length)));
  }
  const hid_t space = H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr);
  const hid_t dataset =
      H5Dcreate(file, path.c_str(), H5T_NATIVE_FLOAT, space, links, H5P_DEFAULT, H5P_DEFAULT);
  if (count <= 1000) {
    std::vector<int> numbers(static_cast<std::size_t>(count));
    std::iota(numbers.begin(), numbers.end(), 1);
    H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers.data());
  }
  H5Dclose(dataset);
  H5Sclose(space);
}

/// Whatever libhdf5 refuses is left out.
void write_hdf5(const std::filesystem::path& path, std::string_view description) {
  H5Eset_auto(H5E_DEFAULT, nullptr, nullptr);
  const hid_t file = H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  fuzz::expect(file >= 0, "the last file has been closed");
  const hid_t links = H5Pcreate(H5P_LINK_CREATE);
  H5Pset_create_intermediate_group(links, 1);
  std::istringstream lines{std::string(description)};
  for (std::string name, rest; std::getline(std::getline(lines, name, ':'), rest);) {
    std::istringstream words(rest);
    std::vector<double> numbers;
    for (double number = 0; words >> number;) numbers.push_back(number);
    if (const std::size_t at = name.find('@'); at != std::string::npos) {
      add_hdf5_attribute(file, links, name.substr(0, at), name.substr(at + 1), numbers);
    } else {
      add_hdf5_dataset(file, links, name, numbers);
    }
  }
  H5Pclose(links);
  H5Fclose(file);
}

}  // namespace

bool fuzz::snapshot(std::string_view input) try {
  const std::filesystem::path path = scratch() / "snap.0.hdf5";
  write_hdf5(path, input);
  const auto [labels, masses, positions, velocities] =
      orrery::io::read_snapshot(orrery::io::InputFile(path));
  const std::size_t count = std::reduce(labels.counts.begin(), labels.counts.end());
  expect(masses.size() == count && positions.size() == count && velocities.size() == count &&
             labels.ids.size() == count,
         "each particle that is counted is whole");
  return true;
} catch (const orrery::io::InputError& error) {
  return refused(error, "snap.");
}
