#include "ops/sampling.hpp"

#include "onnx/table.hpp"
#include "ops/elementwise.hpp"
#include "ops/regions.hpp"
#include "ops/slicing.hpp"

namespace frit::impl::onnx {
namespace {

Values import_grid_sample(Use& use) {
  const auto filter = use.choice<Filter>("mode", {{"linear", Filter::Linear},
                                                  {"nearest", Filter::Nearest},
                                                  {"cubic", Filter::Cubic},
                                                  {"bilinear", Filter::Linear},
                                                  {"bicubic", Filter::Cubic}});
  const auto outside = use.choice<Outside>("padding_mode", {{"zeros", Outside::Zeros},
                                                            {"border", Outside::Border},
                                                            {"reflection", Outside::Reflection}});
  return {grid_sample(use[0], use[1],
                      {filter, outside, use.flag("align_corners"), /*rounds_first=*/true})};
}

Values import_affine_grid(Use& use) {
  const Shape shape = use.sizes(use[1]);
  require(shape.size() > 2, Status::InvalidShape, "the shape {} is not that of images", shape);
  require_equal(use.graph(), use.ranked(0, 3, 3).size(0), shape[0]);
  return {affine_grid(use[0], {shape.begin() + 2, shape.end()}, use.flag("align_corners"))};
}

Values import_roi_align(Use& use) {
  const Regions regions{use[1],
                        use[2],
                        use.real("spatial_scale", 1),
                        {use.integer("output_height", 1), use.integer("output_width", 1)}};
  const bool is_half_pixel =
      use.opset() >= 16 && use.choice<bool>("coordinate_transformation_mode",
                                            {{"half_pixel", true}, {"output_half_pixel", false}});
  const bool takes_maximum = use.choice<bool>("mode", {{"avg", false}, {"max", true}});
  return {
      roi_align(use[0], regions, {use.integer("sampling_ratio", 0), is_half_pixel, takes_maximum})};
}

Values import_max_roi_pool(Use& use) {
  const Value rows = use.ranked(1, 2, 2);
  const Integers bins = use.list("pooled_shape");
  return {roi_max_pool(use[0], {slice(rows, {1, 1}),
                                cast(pick(rows, 1, 0), DType::I64),
                                use.real("spatial_scale", 1),
                                {bins.begin(), bins.end()}})};
}

}  // namespace

OpRows sampling_ops() {
  return {
      {"AffineGrid", 2, import_affine_grid},
      {"GridSample", 2, import_grid_sample},
      {"MaxRoiPool", 2, import_max_roi_pool},
      {"RoiAlign", 3, import_roi_align},
  };
}

}  // namespace frit::impl::onnx
