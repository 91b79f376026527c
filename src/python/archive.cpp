#include "python/archive.h"

#include <nanobind/stl/string.h>

#include "archive/folder.h"
#include "archive/zip.h"
#include "base/platform/platform.h"
#include "pt2/package.h"
#include "python/records.h"

namespace pt2c::python {
namespace {

namespace nb = nanobind;

std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

Entries entries_in_memory(const nb::bytes& zip) {
  return zip_entries(std::make_shared<InputFile>("the archive", text_of(zip)));
}

Entries entries_at(const std::string& path) {
  if (std::error_code missing; std::filesystem::is_directory(platform::path_of(path), missing))
    return folder_entries(path);
  return zip_entries(std::make_shared<InputFile>(path));
}

/// The entries of one program's archive, by their names below its root.
class Archive {
 public:
  Archive(const nb::bytes& source, bool is_path, const std::string& program)
      : entries_(is_path ? entries_at(text_of(source)) : entries_in_memory(source)),
        program_(find_program(entries_, "the archive", program)) {}

  std::string program() const { return program_.name; }
  bool contains(const std::string& name) const { return entries_.contains(program_.root + name); }
  nb::bytes read(const std::string& name) {
    const std::string bytes = entries_.read(program_.root + name)->contents();
    return nb::bytes(bytes.data(), bytes.size());
  }

 private:
  Entries entries_;
  StoredProgram program_;
};

nb::list names_in(const nb::bytes& saved) {
  Entries entries = entries_in_memory(saved);
  nb::list names;
  for (const std::string& name : pickled_names(entries)) names.append(to_python(name));
  return names;
}

}  // namespace

void define_archive_readers(nb::module_& module) {
  nb::class_<Archive>(module, "Archive")
      .def(nb::init<const nb::bytes&, bool, const std::string&>())
      .def_prop_ro("program", &Archive::program)
      .def("__contains__", &Archive::contains)
      .def("read", &Archive::read);
  module.def("pickled_names", names_in);
}

}  // namespace pt2c::python
