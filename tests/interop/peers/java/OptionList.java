import java.lang.reflect.*;
import java.time.Duration;
import java.util.*;

import org.apache.paimon.CoreOptions;
import org.apache.paimon.globalindex.bitmap.BitmapGlobalIndexOptions;
import org.apache.paimon.globalindex.btree.BTreeIndexOptions;
import org.apache.paimon.globalindex.sorted.SortedIndexOptions;
import org.apache.paimon.options.*;

/** The options that Paimon declares for tables, and for the indexes that we build. */
class OptionList {
    static List<Object> list() throws Exception {
        List<Object> options = new ArrayList<>();
        for (Class<?> holder : List.of(
                CoreOptions.class, BTreeIndexOptions.class, BitmapGlobalIndexOptions.class, SortedIndexOptions.class)) {
            for (Field field : holder.getFields()) {
                if (field.get(null) instanceof ConfigOption<?> option) options.add(describe(option));
            }
        }
        return options;
    }

    static Map<String, Object> describe(ConfigOption<?> option) throws Exception {
        Method getClazz = ConfigOption.class.getDeclaredMethod("getClazz");
        getClazz.setAccessible(true);
        Class<?> type = (Class<?>) getClazz.invoke(option);
        List<String> keys = new ArrayList<>(List.of(option.key())), choices = new ArrayList<>();
        option.fallbackKeys().forEach(fallback -> keys.add(fallback.getKey()));
        if (type.isEnum()) for (Object choice : type.getEnumConstants()) choices.add(choice.toString());
        return Map.of("keys", keys, "type", type.getSimpleName(), "choices", choices, "default", text(option.defaultValue()),
                "immutable", CoreOptions.IMMUTABLE_OPTIONS.contains(option.key()));
    }

    /** Sizes are in bytes and durations in milliseconds. */
    static String text(Object value) {
        if (value instanceof MemorySize size) return "" + size.getBytes();
        if (value instanceof Duration duration) return "" + duration.toMillis();
        return value == null || value instanceof Map ? "" : value.toString();
    }
}
