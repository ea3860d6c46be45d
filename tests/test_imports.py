import grimp


def test_no_module_imports_itself_by_way_of_others():
    graph = grimp.build_graph("priory", cache_dir=None)
    circles = [
        (module, *chain)
        for module in graph.modules
        for other in graph.find_modules_directly_imported_by(module) - {module}
        if (chain := graph.find_shortest_chain(other, module))
    ]
    assert circles == []
