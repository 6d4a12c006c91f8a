#include "hdf5_file.hpp"

#include <algorithm>

#include <orrery/io/output_file.hpp>

namespace orrery::io {
namespace {

constexpr std::size_t memory_step = 1U << 24U;
constexpr const char* whole_file = "as HDF5";

/// libhdf5 would print every failure. Its stack is read here instead.
hid_t quiet_access() {
  H5Eset_auto(H5E_DEFAULT, nullptr, nullptr);
  return H5Pcreate(H5P_FILE_ACCESS);
}

std::string deepest_cause() {
  std::string cause;
  const auto take = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk(H5E_DEFAULT, H5E_WALK_UPWARD, take, &cause);
  return cause;
}

hid_t space_of(const Hdf5File::Shape& shape) {
  return shape.empty() ? H5Screate(H5S_SCALAR)
                       : H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr);
}

}  // namespace

Hdf5File::Hdf5File(InputFile file) : name_(file.name()), file_(open(file)) {}
Hdf5File::Hdf5File(const std::filesystem::path& path) : name_(path.string()), file_(create()) {}

hid_t Hdf5File::open(InputFile& file) const {
  const Handle access(quiet_access());
  if (file.remaining()) return checked(H5Fopen(name_.c_str(), H5F_ACC_RDONLY, access), whole_file);

  std::string image = file.read_up_to(SIZE_MAX);  // Of a pipe, or of a gzipped file.
  H5Pset_fapl_core(access, memory_step, false);
  H5Pset_file_image(access, image.data(), image.size());
  return checked(H5Fopen((name_ + "/image").c_str(), H5F_ACC_RDONLY, access), whole_file);
}

hid_t Hdf5File::create() const {
  const Handle access(quiet_access());
  H5Pset_fapl_core(access, memory_step, false);
  // A name that cannot exist, since libhdf5 would look into a file that did.
  return checked(H5Fcreate((name_ + "/image").c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access),
                 whole_file);
}

void Hdf5File::refuse(const std::string& cause) const { throw InputError(name_ + ": " + cause); }

std::int64_t Hdf5File::checked(std::int64_t result, const std::string& object) const {
  if (result < 0) refuse(object + ": " + deepest_cause());
  return result;
}

bool Hdf5File::has(const std::string& path) const {
  return H5Lexists(file_, path.c_str(), H5P_DEFAULT) > 0;
}

std::vector<double> Hdf5File::attribute(const std::string& group, const std::string& name) const {
  if (H5Aexists_by_name(file_, group.c_str(), name.c_str(), H5P_DEFAULT) <= 0) return {};
  const std::string object = group + '/' + name;
  const Handle attribute(checked(
      H5Aopen_by_name(file_, group.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT), object));
  const Handle space(checked(H5Aget_space(attribute), object));
  const std::int64_t count = checked(H5Sget_simple_extent_npoints(space), object);
  if (count > 1000) refuse(object + " has more than 1000 values");
  std::vector<double> values(count);
  if (count > 0) checked(H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()), object);
  return values;
}

Hdf5File::Shape Hdf5File::shape_of(const std::string& dataset) const {
  if (!has(dataset)) refuse("there is no dataset " + dataset);
  const Handle data(checked(H5Dopen(file_, dataset.c_str(), H5P_DEFAULT), dataset));
  const Handle space(checked(H5Dget_space(data), dataset));
  Shape shape(checked(H5Sget_simple_extent_ndims(space), dataset));
  checked(H5Sget_simple_extent_dims(space, shape.data(), nullptr), dataset);
  return shape;
}

std::optional<std::uint64_t> Hdf5File::stored_size(const std::string& dataset) const {
  const Handle data(checked(H5Dopen(file_, dataset.c_str(), H5P_DEFAULT), dataset));
  const Handle creation(checked(H5Dget_create_plist(data), dataset));
  if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0) return {};
  hsize_t whole = 0;
  checked(H5Fget_filesize(file_, &whole), whole_file);
  return std::min(H5Dget_storage_size(data), whole);
}

void Hdf5File::read(const std::string& dataset, hid_t type, void* numbers) const {
  const Handle data(checked(H5Dopen(file_, dataset.c_str(), H5P_DEFAULT), dataset));
  checked(H5Dread(data, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers), dataset);
}

void Hdf5File::add_group(const std::string& path) {
  const Handle group(
      checked(H5Gcreate(file_, path.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), path));
}

void Hdf5File::add_attribute(const std::string& group, const std::string& name, hid_t type,
                             const Shape& shape, const void* numbers) {
  const Handle space(space_of(shape));
  const Handle attribute(checked(H5Acreate_by_name(file_, group.c_str(), name.c_str(), type, space,
                                                   H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                                 name));
  checked(H5Awrite(attribute, type, numbers), name);
}

void Hdf5File::add_dataset(const std::string& path, hid_t type, const Shape& shape,
                           const void* numbers) {
  const Handle space(space_of(shape));
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_obj_track_times(creation, false);  // The same numbers make the same file.
  const Handle data(checked(
      H5Dcreate(file_, path.c_str(), type, space, H5P_DEFAULT, creation, H5P_DEFAULT), path));
  checked(H5Dwrite(data, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers), path);
}

void Hdf5File::save() {
  checked(H5Fflush(file_, H5F_SCOPE_GLOBAL), whole_file);
  std::string image(checked(H5Fget_file_image(file_, nullptr, 0), whole_file), '\0');
  checked(H5Fget_file_image(file_, image.data(), image.size()), whole_file);
  write_file(name_, image);
}

}  // namespace orrery::io
